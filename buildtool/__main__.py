"""`python -m buildtool`."""

from buildtool.cli import main

main()
