"""`python -m dispatcher` is `orbweave`."""

import sys

from dispatcher.cli.main import main

sys.exit(main())
