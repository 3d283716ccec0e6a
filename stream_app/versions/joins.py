"""Making a role's joins forget erased users, whichever input and whichever worker the erasure came to."""

import asyncio
import time

from stream_app.kafka.log import open_log, persist
from stream_app.versions.log import ERASURES, VersionLog
from stream_app.worker.progress import Progress
from stream_app.worker.role import Role

_LOOK_SECONDS, _PURGE_SECONDS = 1, 60


def with_erasures_for_joins(role: Role) -> Role:
    """Have a role that is built, and has any joins, follow the erasures in the log of versions."""
    if not (feeds := [feed for feed in role.feeds.values() if feed.joins]):
        return role
    versions = VersionLog(role, ERASURES)

    async def follow(progress: Progress) -> None:
        purged_at = time.monotonic()
        async with open_log(role.settings, versions.lasting.name) as log:
            while True:
                async for _, rows in versions.news(log):
                    for feed in feeds:
                        await feed.tidy(rows["key"].tolist(), rows["version"].tolist(), purge=False)
                    progress.report()
                if time.monotonic() > purged_at + _PURGE_SECONDS:
                    purged_at = time.monotonic()
                    for feed in feeds:
                        await feed.tidy((), (), purge=True)
                progress.report()
                await asyncio.sleep(_LOOK_SECONDS)

    async def run() -> None:
        with role.watchdog.watch("erasures for its joins") as progress:
            await persist("Reading erasures", lambda: follow(progress))

    role.in_background(run)
    return role
