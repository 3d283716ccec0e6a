from stream_app.worker.progress import LagTrend


def minutes_warned(lags):
    trend = LagTrend()
    return [
        second // 60 for second in range(60 * len(lags)) if trend.keeps_growing(lags[second // 60], second)
    ]


def test_lag_is_said_to_grow_only_when_it_is_large_and_rises_for_minutes():
    assert minutes_warned([2000, 3000, 4000, 5000, 6000, 7000, 8000]) == [3, 6]
    assert minutes_warned([9000, 8000, 7000, 6000, 5000]) == []
    assert minutes_warned([2000, 3000, 4000, 2000, 3000, 4000]) == []
    assert minutes_warned([100, 200, 300, 400, 500]) == []
