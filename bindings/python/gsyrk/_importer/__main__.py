"""For a package that is on PYTHONPATH, and so has no console script."""

from .command import main

main()
