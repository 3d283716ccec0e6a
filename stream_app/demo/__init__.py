"""The demo: sample traffic and a live view, made of scenes. Each is a subclass of `scene.Scene`."""

SCENES = (
    "stream_app.demo.throughput:Throughput",
    "stream_app.demo.posts:Mood",
    "stream_app.demo.posts:LatestPosts",
    "stream_app.demo.users:Sides",
    "stream_app.demo.qa:Answers",
    "stream_app.demo.slang:Slang",
)
