"""`python -m nea_disco` is `nea-disco`."""

import sys

from nea_disco.cli.main import main

sys.exit(main())
