"""``python -m jaxmem``."""

from jaxmem.cli import start

if __name__ == "__main__":
    start()
