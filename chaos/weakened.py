"""`clsctl`, less the safeguard that CHAOS_WITHOUT names."""

import os

from chaos.safeguards import SAFEGUARDS
from clsctl.main import main

if __name__ == "__main__":
    SAFEGUARDS[os.environ["CHAOS_WITHOUT"]].remove()
    main()
