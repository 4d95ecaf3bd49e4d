from numbers_util import triple

assert triple(2) == 6, f"triple(2) should be 6, not {triple(2)}"
print("ok")
