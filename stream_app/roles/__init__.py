"""What a worker can do. Each role has a module whose `build(settings)` gives a Role."""

from stream_app.settings import Setting

ROLES = {
    "posts": "stream_app.roles.posts.role",
    "users": "stream_app.roles.users.role",
    "qa": "stream_app.roles.qa",
    "training": "stream_app.roles.retraining.role",
    "trends": "stream_app.roles.trends.role",
}

RUNNING_ROLES: Setting[tuple[str, ...]] = Setting(
    "running_roles", tuple[str, ...], tuple(ROLES), "The roles of this worker. Only `--only` sets this."
)
