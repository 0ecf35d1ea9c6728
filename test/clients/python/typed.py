"""For mypy alone. Strict mode reports an ignore that is not needed, so each one asserts an error."""

from typing import assert_type

from pg_capstan import AsyncContext, Capstan, Context, JobHandle

app = Capstan()


@app.task(queue="sums", timeout=30)
def double(n: int) -> int:
    return n * 2


@app.task
async def shout(text: str) -> str:
    return text.upper()


@app.workflow
def plain(ctx: Context, n: int) -> str:
    ctx.step("wrong", chr, "1")  # type: ignore[arg-type]
    ctx.enqueue(double, n="1")  # type: ignore[arg-type]
    return assert_type(ctx.step("right", chr, n, attempts=2), str)


async def fetch(n: int) -> bytes:
    return bytes(n)


@app.workflow(name="other")
async def asynchronous(ctx: AsyncContext) -> list[str]:
    assert_type(await ctx.step("fetch", fetch, 1), bytes)
    return assert_type(await ctx.all([await ctx.start(plain, n=1)]), list[str])


async def main() -> None:
    assert_type(double.enqueue(n=21).result(), int)
    assert_type(double.using(delay=5).enqueue_many([{"n": 1}]), list[JobHandle[int]])
    assert_type(await (await shout.aenqueue("a")).aresult(), str)
    assert_type(await (await asynchronous.astart()).aresult(), list[str])
    assert_type(await double.enqueue(1).acancel(), bool)
    double.enqueue(n="21")  # type: ignore[arg-type]
    double.enqueue()  # type: ignore[call-arg]
    double.using(countdown=5)  # type: ignore[call-arg]
    plain.start(n=None)  # type: ignore[arg-type]
    app.enqueue("double", {"n": 1}, priority="high")  # type: ignore[arg-type]
