import asyncio


async def until(condition, seconds=120):
    """The limit is only there to end a test that would otherwise hang."""
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)
