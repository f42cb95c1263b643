"""How the harness starts each contender, gives it subjects and hears its reports."""
