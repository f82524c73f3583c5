import sys

from edgeidx.cli import main

sys.exit(main())
