"""The demo: sample traffic and a live view, made of scenes. Each is a subclass of `scene.Scene`."""

SCENES = (
    "stream_app.demo.throughput:ThroughputScene",
    "stream_app.demo.posts:SentimentScene",
    "stream_app.demo.posts:LatestPostsScene",
    "stream_app.demo.users:UsersScene",
    "stream_app.demo.qa:AnswersScene",
    "stream_app.demo.slang:SlangScene",
    "stream_app.demo.alerts:AlertsScene",
    "stream_app.demo.targets:TargetsScene",
)
