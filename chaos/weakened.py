"""`clsctl`, less the safeguards that CHAOS_WITHOUT names."""

import os

from chaos.safeguards import SAFEGUARDS
from clsctl.main import main

if __name__ == "__main__":
    for name in os.environ["CHAOS_WITHOUT"].split(","):
        SAFEGUARDS[name].remove()
    main()
