"""Collectives, reducers and broadcasters, and how one rank's mistake reaches the others."""

import threading
import weakref

import numpy as np
from case import Case, Exported, dfft, noise
from project import scratch_folder

RANKS = 3
COUNTS = [2, 0, 3]


def data_of(rank, dtype=np.int64):
    return noise((RANKS, 2), np.int8, seed=rank).astype(dtype)


ALL = np.stack([data_of(rank) for rank in range(RANKS)])


class Results(Case):
    def test_a_start_from_an_allgather(self):
        def work(host):
            def allgather(own):
                return [part.tobytes() for part in host.allgather(np.frombuffer(own, "u1")[None])]

            context = dfft.Context.from_allgather(host.rank, RANKS, allgather)
            self.assert_equal(context.allreduce(data_of(context.rank)), ALL.sum(axis=0))

        self.on_ranks(RANKS, work)
        with self.assertRaisesRegex(ValueError, "each of 2 ranks"):
            dfft.Context.from_allgather(0, 2, lambda own: [own])

    def test_reductions(self):
        def work(context):
            rank, own = context.rank, data_of(context.rank)
            for op in ["sum", "prod", "min", "max"]:
                self.assert_equal(context.allreduce(own, op), getattr(ALL, op)(axis=0))
            for dtype in ["f2", "f4", "f8", "c8", "c16", "i1", "u1", "i4", "u4", "u8"]:
                values = data_of(rank, dtype)
                self.assertIs(context.allreduce(values, out=values), values)
                self.assert_equal(values, ALL.astype(dtype).sum(axis=0, dtype=dtype))
            self.assert_close(context.allreduce(own * 1.0, "mean", scale=2), 2 * ALL.mean(axis=0))
            self.assert_equal(context.reduce(own, "max", 1), ALL.max(axis=0) if rank == 1 else None)
            self.assert_equal(context.reduce_scatter(own), ALL.sum(axis=0)[rank : rank + 1])

            def to_bfloat16(values):
                return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)

            bits = to_bfloat16(own)
            exported = Exported(bits, code=4)
            context.allreduce(exported, out=exported)
            self.assert_equal(bits, to_bfloat16(ALL.sum(axis=0)))

        self.on_ranks(RANKS, work)

    def test_movements(self):
        def work(context):
            rank, own, joined = context.rank, data_of(context.rank), np.concatenate(ALL)
            self.assert_equal(context.broadcast(own.copy(), 2), ALL[2])
            self.assert_equal(context.allgather(own), joined)
            self.assert_equal(context.allgather(np.array(rank)), np.arange(RANKS))
            whole = np.where(np.arange(RANKS)[:, None, None] == rank, ALL, 0)
            self.assert_equal(context.allgather(whole[rank], out=whole), ALL)
            self.assert_equal(context.gather(own, 1), joined if rank == 1 else None)
            self.assert_equal(context.scatter(own, 1), ALL[1, rank : rank + 1])
            part = context.scatter(own if rank == 2 else None, 2, out=np.empty(2, np.int64))
            self.assert_equal(part, ALL[2, rank])
            self.assert_equal(context.alltoall(own), ALL[:, rank])
            request = context.send(own, (rank + 1) % RANKS, wait=False)
            self.assert_equal(context.recv(np.empty_like(own), (rank - 1) % RANKS), ALL[rank - 1])
            results = dfft.wait_all([request, context.barrier(wait=False)])
            self.assertEqual(list(map(id, results)), [id(own), id(None)])

        self.on_ranks(RANKS, work)

    def test_uneven_movements(self):
        flat = ALL.reshape(RANKS, -1)
        parts = [flat[rank, :count] for rank, count in enumerate(COUNTS)]

        def work(context):
            rank = context.rank
            self.assert_equal(context.allgatherv(parts[rank], COUNTS), np.concatenate(parts))
            result = context.gatherv(parts[rank], COUNTS, [4, 0, 0], 2, out=np.zeros(7, np.int64))
            self.assert_equal(result, np.r_[parts[2], 0, parts[0], 0] if rank == 2 else None)
            result = context.scatterv(flat[rank], COUNTS, [1, 0, 3], root=1)
            self.assert_equal(result, [flat[1, 1:3], flat[1, :0], flat[1, 3:]][rank])
            result = context.alltoallv(flat[rank], COUNTS, [COUNTS[rank]] * RANKS)
            self.assert_equal(result, [flat[:, :2], flat[:, :0], flat[:, 2:5]][rank].ravel())

        self.on_ranks(RANKS, work)

    def test_lists_and_reducers(self):
        def work(context):
            def arrays():
                return [data_of(context.rank, dtype) for dtype in "fdq"]

            for result in context.allreduce_many(arrays(), "max"):
                self.assert_equal(result, ALL.max(axis=0).astype(result.dtype))
            for result in context.broadcast_many(iter(arrays()), 1, wait=False).wait():
                self.assert_equal(result, ALL[1].astype(result.dtype))
            for options in [{"bucket_bytes": 50}, {"coalesce": False}]:
                with context.reducer(**options) as reducer:
                    for wait in [True, False]:
                        added, dropped = arrays(), np.ones(9)
                        alive = weakref.ref(dropped)
                        for each in [dropped, *added]:
                            reducer.add(each)
                        del dropped
                        self.assertIsNotNone(alive())
                        reducer.finish() if wait else reducer.finish(wait=False).wait()
                        self.assertIsNone(alive())
                        for result in added:
                            self.assert_equal(result, ALL.sum(axis=0).astype(result.dtype))

        self.on_ranks(RANKS, work)

    def test_broadcasts_that_send_less(self):
        def work(context):
            weights, sent = np.full(100, context.rank + 1.0), np.full(1, -1, np.int32)
            context.broadcast(weights, condition=False, sent=sent)
            self.assertEqual((weights[0], sent[0]), (context.rank + 1, 0))
            broadcaster = context.broadcaster(weights)
            self.assertEqual([broadcaster.update(), broadcaster.update()], [True, False])
            weights[7] = 5 - context.rank
            mask = weights != 1 if context.rank == 0 else b""
            self.assertIs(broadcaster.update(mask=mask, wait=False).wait(), True)
            self.assert_equal(weights, np.where(np.arange(100) == 7, 5.0, 1.0))
            self.assertEqual(broadcaster.version, 2)
            broadcaster.reset()
            self.assertIs(broadcaster.update(), True)

        self.on_ranks(2, work)

    def test_subgroups_tuning_and_predictions(self):
        path = scratch_folder(self.addCleanup) / "tuning"

        def work(context):
            pair = context.split(None if context.rank == 1 else 0, -context.rank)
            if pair is None:
                return None
            pair.tune(8, path)
            return pair.allgather(np.array(context.rank)).tolist()

        self.assertEqual(self.on_ranks(RANKS, work), [[2, 0], None, [2, 0]])
        self.assertTrue(path.exists())
        cluster = dfft.Context(rendezvous="dry_run", rank=0, size=8)
        small, large = (cluster.predict("allreduce", n, "f", algorithm="ring") for n in (1, 10**6))
        self.assertEqual(large.algorithm, "ring")
        self.assertLess(small.seconds, large.seconds)

    def test_a_large_dry_run_gives_a_time_or_is_refused(self):
        cluster = dfft.Context(rendezvous="dry_run", rank=0, size=4097)
        plan = cluster.plan_fft((8192, 8192), "complex64", (0, 1))
        self.assertGreater(plan.query("sent_bytes"), 0)
        self.assertGreater(plan.query("message_seconds"), 0)
        with self.assertRaisesRegex(dfft.Error, "takes at most 1048576"):
            dfft.Context(rendezvous="dry_run", rank=0, size=2**20 + 1)

    def test_a_power_of_two_takes_four_steps_on_any_ranks(self):
        cluster = dfft.Context(rendezvous="dry_run", rank=0, size=4096)
        self.assertIn("as 8192 x 8192", cluster.plan_fft(1 << 26, "complex64").describe())


class Mistakes(Case):
    def test_they_fail_the_call_on_every_rank_and_the_context_goes_on(self):
        good, short, strided = np.ones(4), np.ones(3), np.ones(8)[::2]

        def work(c):
            plan = c.plan_fft((4, 4), "d", (0, 1))
            unmoved = c.plan_redistribute(8, "d")
            broadcaster = c.broadcaster(good.copy(), root=1)
            mask = np.ones(4, bool)
            # Each has a call, the argument of rank 0, that of rank 1, and what rank 1 is told.
            for call, right, wrong, words in [
                (c.allreduce, good, strided, "contiguous"),
                (c.allreduce, good, good.astype(np.int16), "type int16"),
                (lambda a: c.allreduce(good, out=a), None, short, "out has 3 elements"),
                (lambda a: c.allreduce(good, out=a), None, good.astype("f"), "out has the type"),
                (lambda op: c.allreduce(good, op), "sum", "add", "op is 'add'"),
                (lambda name: c.barrier(algorithm=name), "auto", "rign", "did you mean 'ring'"),
                (lambda a: c.allreduce(a, wait=False).wait(), good, None, "must be an array"),
                (c.broadcast, good.copy(), good.tobytes(), "read-only"),
                (lambda root: c.reduce(good, root=root), 0, 2**32, "root is 4294967296"),
                (c.reduce_scatter, good, short, "must divide"),
                (c.alltoall, good, short, "must divide"),
                (lambda a: c.allgather(a[:2], out=a[:4]), good.copy(), good.copy(), "overlap"),
                (lambda a: c.allgatherv(a, [4, 4]), good, short, r"counts\[1\] is 4"),
                (lambda counts: c.gatherv(good, counts), [4, 4], [4], "needs 2 numbers"),
                (lambda a: c.scatterv(a, [2, 2], root=1), good, short, "end at 4"),
                (lambda a: c.scatter(a), good, None, "array is None"),
                (lambda a: c.alltoallv(a, [2, 2], [2, 2]), good, short, "end at 4"),
                (
                    lambda a: c.allreduce_many([good.copy(), a]),
                    short.copy(),
                    strided,
                    r"arrays\[1\]",
                ),
                (
                    lambda a: (c.recv if c.rank else c.send)(a, 1 - c.rank),
                    good,
                    strided,
                    "contiguous",
                ),
                (lambda a: broadcaster.update(mask=a), mask, mask[1:], "mask has 3"),
                (lambda shape: c.plan_fft(shape, "f"), 64, 64.0, "must be an integer"),
                (lambda norm: c.plan_stft(6400, "f", hop=norm), 64, "x", "option hop takes"),
                (plan.forward, np.ones((2, 4)), np.ones((4, 4)), "this rank's signal"),
                (unmoved.forward, good, short, "this rank's signal"),
                (c.split, 0, "red", "must be an integer"),
                (c.tune, 8, 8.0, "must be an integer"),
            ]:
                if c.rank == 1:
                    self.assertRaisesRegex((TypeError, ValueError), words, call, wrong)
                else:
                    self.assertRaisesRegex(dfft.PeerError, "rank 1", call, right)
                self.assert_equal(c.allreduce(good), 2 * good)
            # The others hear the reason, or where to find it.
            given = None if c.rank else good
            self.assertRaisesRegex(Exception, "must be an array", c.allreduce, given)
            with self.assertRaisesRegex(Exception, "an array" if c.rank else "the exception there"):
                c.allreduce(given, wait=False).wait()

        self.on_ranks(2, work)

    def test_a_failed_add_fails_the_finish(self):
        def work(context):
            reducer = context.reducer()
            if context.rank == 1:
                self.assertRaises(TypeError, reducer.add, [1.0])
            else:
                reducer.add(np.ones(1))
            self.assertRaises((dfft.PeerError, dfft.ArgumentError), reducer.finish)
            reducer.add(values := np.ones(1))
            reducer.finish()
            self.assertEqual(values, 2)

        self.on_ranks(2, work)

    def test_ranks_that_disagree(self):
        def work(context):
            request = context.allreduce(np.ones(1 + context.rank), wait=False)
            for _ in range(2):
                self.assertRaisesRegex(dfft.MismatchError, "count=1.*count=2", request.wait)

        self.on_ranks(2, work)

    def test_a_silent_rank(self):
        first, _second = dfft.Context.for_threads(2, timeout=0.05)
        self.assertRaisesRegex(TimeoutError, "rank 1", first.barrier)

    def test_a_wait_frees_the_interpreter_and_survives_a_close(self):
        first, second = dfft.Context.for_threads(2, timeout=30)
        results = []
        thread = threading.Thread(target=lambda: results.append(first.allreduce(np.ones(1))))
        thread.start()
        while first.query("collective_calls") == 0:
            thread.join(0.001)
        first.close()
        self.assertEqual(second.allreduce(np.ones(1)), 2)
        thread.join()
        self.assertEqual(results, [2])
        self.assertRaisesRegex(dfft.PeerError, "rank 0 is gone", second.barrier)
