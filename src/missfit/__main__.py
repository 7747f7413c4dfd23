"""`python -m missfit` is the `missfit` command."""

from missfit.cli import main

if __name__ == "__main__":
    main()
