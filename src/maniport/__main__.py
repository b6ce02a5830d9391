"""``python -m maniport``."""

from maniport.cli import main

main()
