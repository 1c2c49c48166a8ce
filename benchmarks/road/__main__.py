"""The figures of docs/objects.md: python benchmarks/road [section …] [--share S]

The frames come from tests/roads.py. `--share 0.1` runs a tenth. Its drives need
`pip install stonesoup scikit-learn`.
"""

import argparse
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
import detection
import traffic

SECTIONS = {each.__name__: each for each in (*detection.SECTIONS, *traffic.SECTIONS)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(SECTIONS))
parser.add_argument("--share", type=float, default=1.0)
asked = parser.parse_args()
with threadpool_limits(1):
    for section in asked.sections or SECTIONS:
        SECTIONS[section](lambda count: max(round(count * asked.share), 1))
        print(flush=True)
