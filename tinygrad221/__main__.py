import sys

from tinygrad221.cli import main

sys.exit(main())
