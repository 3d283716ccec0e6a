"""What a worker can do. Each role has a module whose `build(settings)` gives a Role."""

ROLES = {
    "posts": "stream_app.roles.posts.role",
    "users": "stream_app.roles.users.role",
    "qa": "stream_app.roles.qa",
    "training": "stream_app.roles.retraining.role",
}
