"""What a worker can do. Each role is the module of its name, whose `build(settings)` gives a Role."""

ROLES = ("posts", "users", "qa", "training")
