"""Take amazon.aws out of the wheel of the ansible package."""

import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as wheel:
    wheel.extractall(
        sys.argv[2], [name for name in wheel.namelist() if name.startswith("ansible_collections/amazon/aws/")]
    )
