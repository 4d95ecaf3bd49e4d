from shapes import area

assert area(3, 4) == 12, f"area(3, 4) should be 12, not {area(3, 4)}"
print("ok")
