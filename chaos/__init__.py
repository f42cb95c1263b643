"""The fault suite: a seeded storm on the local stack, and a checker that judges what it left."""
