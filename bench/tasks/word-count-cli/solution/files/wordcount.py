import re
import sys
from collections import Counter

path, most = sys.argv[1], int(sys.argv[2])
try:
    with open(path, encoding="utf-8") as file:
        counts = Counter(re.findall("[a-z]+", file.read().lower()))
except FileNotFoundError:
    print(f"{path} does not exist", file=sys.stderr)
    sys.exit(2)
for word, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]:
    print(word, count)
