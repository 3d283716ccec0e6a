"""A broken pipeline stops the worker, and bad input does not."""


def test_a_pipeline_that_raises_on_every_message_stops_the_worker_and_commits_nothing(kafka, start):
    kafka.produce("posts", [b"raise"] * 1000, linger_ms=200)
    worker = start(ready=False)
    kafka.wait(lambda: worker.process.poll() is not None or kafka.committed("posts"))
    assert kafka.committed("posts") == 0
    assert worker.process.poll() == 1
    assert "100 messages of" in worker.log
    assert "ZeroDivisionError" in worker.log

    start(max_consecutive_errors=0)
    kafka.wait(lambda: kafka.committed("posts") == 1000)


def test_a_flood_of_bad_input_and_scattered_errors_stop_nothing(kafka, start):
    kafka.create("posts", partitions=1)
    values = [*[b"bad"] * 2000, *([b"raise"] * 60 + [b"good"]) * 3, b"raise"]
    kafka.produce("posts", values)
    worker = start()
    kafka.wait(lambda: worker.check() or kafka.committed("posts") == len(values))
    assert [record.value for record in kafka.read("post-sentiment")].count(b"good") == 3
