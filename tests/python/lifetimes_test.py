"""What a long-lived host needs: dropped requests, forks, interrupts and bounded memory."""

import gc
import os
import signal
import sys
import threading
import time
import weakref
from unittest import mock

import numpy as np
from case import Case, dfft
from processes_test import python
from project import output_of, run


def disagree(context):
    return context.allreduce(np.ones(1 + context.rank), wait=False)


class Requests(Case):
    def test_the_next_call_raises_the_failure_of_a_dropped_one(self):
        def work(context):
            for finished in [False, True]:
                request = disagree(context)
                while finished and not request.done():
                    time.sleep(0.001)
                del request
                with self.assertRaisesRegex(dfft.MismatchError, "an earlier dfft_allreduce"):
                    context.barrier()
                self.assertEqual(context.allreduce(np.ones(1)), 2)
            part = context.split(0)
            disagree(part)
            self.assertRaisesRegex(dfft.MismatchError, "count=1.*count=2", part.close)

        self.on_ranks(2, work)

    def test_one_that_outlives_its_context_can_be_waited_for_or_else_is_printed(self):
        first, second = dfft.Context.for_threads(2, timeout=30)
        kept, dropped = disagree(first), disagree(second)
        first.close()
        second.close()
        self.assertRaises(dfft.MismatchError, kept.wait)
        heard = []
        with mock.patch.object(sys, "unraisablehook", lambda event: heard.append(event.exc_type)):
            del kept, dropped
        self.assertEqual(heard, [dfft.MismatchError])

    def test_a_failure_that_is_left_at_exit_is_printed(self):
        script = """
            ranks = dfft.Context.for_threads(2)
            for context in ranks:
                context.allreduce(np.ones(1 + context.rank), wait=False)
        """
        self.assertEqual(run(*python(script)).stderr.count("ranks disagree"), 2)

    def test_dropping_never_waits_and_leaks_nothing(self):
        first, second = dfft.Context.for_threads(2, timeout=30)
        plan, array = first.plan_fft(8, "d", distribution="local"), np.ones(1)
        plan.forward(np.ones(8), wait=False).wait()
        alive = [weakref.ref(each) for each in (first, array)]
        first.allreduce(array, wait=False)
        del first, plan, array
        gc.collect()  # the other rank has not made its call yet
        self.assertEqual(second.allreduce(np.ones(1)), 2)
        deadline = time.monotonic() + 20
        while any(each() is not None for each in alive) and time.monotonic() < deadline:
            gc.collect()
        self.assertEqual([each() for each in alive], [None, None])

    def test_a_cancelled_receive_was_never_made(self):
        first, second = dfft.Context.for_threads(2, timeout=30)
        request = first.recv(unused := np.zeros(3), 1, wait=False)
        request.cancel()
        self.assertRaisesRegex(dfft.StateError, "cancelled", request.wait)
        request = second.send(np.ones(2), 0, wait=False)
        self.assert_equal(first.recv(np.zeros(2), 1), np.ones(2))
        request.wait()
        self.assert_equal(unused, np.zeros(3))


class Reducers(Case):
    def test_a_block_finishes_what_it_has_added_and_a_close_is_heard_of(self):
        def work(context):
            large, small = (np.full(n, context.rank + 1.0) for n in (100, 4))
            with context.reducer("mean", bucket_bytes=400) as reducer:
                reducer.add(large)
                reducer.add(small)
            self.assertEqual((large[0], small[0]), (1.5, 1.5))
            reducer = context.reducer()
            reducer.add(small)
            reducer.close()
            self.assertRaisesRegex(dfft.StateError, "without its finish", context.barrier)

        self.on_ranks(2, work)


class Hosts(Case):
    def test_a_child_forked_during_a_wait_or_a_push_goes_on(self):
        first, second = dfft.Context.for_threads(2, timeout=30)
        request, stream = first.barrier(wait=False), first.stream("d")
        pushing, forked = threading.Event(), threading.Event()

        class Slow:
            def __dlpack__(self, **wishes):
                pushing.set()
                forked.wait()
                return np.ones(1).__dlpack__(**wishes)

        threads = [threading.Thread(target=request.wait)]
        threads.append(threading.Thread(target=stream.push, args=[Slow()]))
        for thread in threads:
            thread.start()
        pushing.wait()
        time.sleep(0.05)
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(20)
                self.assertRaisesRegex(dfft.StateError, "parent", request.wait)
                stream.push(np.ones(1))
                first.close()
                status = 0
            finally:
                os._exit(status)
        forked.set()
        second.barrier()
        for thread in threads:
            thread.join()
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_an_interrupt_at_any_line_leaves_no_half_made_object(self):
        context, array = dfft.Context(), np.ones(4)

        def interrupted(make, line):
            def trace(frame, event, _):
                nonlocal line
                if frame.f_code.co_name in ("close", "__call__"):  # a finaliser
                    sys.settrace(None)
                elif event == "line" and (line := line - 1) == 0:
                    raise KeyboardInterrupt
                return trace

            try:
                sys.settrace(trace)
                make()
            except KeyboardInterrupt:
                return True
            finally:
                sys.settrace(None)
            return False

        heard = []
        with mock.patch.object(sys, "unraisablehook", lambda event: heard.append(event.exc_value)):
            for make in [
                lambda: context.plan_fft(64, "d"),
                lambda: context.stream("d"),
                lambda: context.empty(4, "d"),
                lambda: context.broadcaster(array),
                context.reducer,
                dfft.Context,
            ]:
                make()
                line = 1
                while interrupted(make, line):
                    line += 1
                self.assertGreater(line, 20)
            gc.collect()
        self.assertEqual(heard, [])
        self.assert_close(context.plan_fft(4, "d").forward(array), np.fft.rfft(array))

    def test_functions_on_ever_changing_lengths_stay_within_the_caches_limit(self):
        script = """
            import ctypes, os
            os.environ["DFFT_PLAN_CACHE_BYTES"] = str(8 << 20)
            class Heap(ctypes.Structure):
                _fields_ = [("counts", ctypes.c_size_t * 10)]
            mallinfo2 = ctypes.CDLL(None).mallinfo2
            mallinfo2.restype = Heap
            def used():
                counts = mallinfo2().counts
                return counts[4] + counts[7]
            dfft.fft(np.ones(3))
            before, most = used(), 0
            for n in range(4000, 4300):
                dfft.fft(np.ones(n, complex), workers=[None, 1, 2][n % 3])
                most = max(most, used() - before)
            dfft.fft(np.ones(200003, complex), workers=1)  # too large for the cache
            print(most, sum((200003,) in key for key in dfft._routes._cache.steps))
        """
        most, kept = map(int, output_of(*python(script)).split())
        self.assertLess(most, 10 << 20)  # the limit, and each context's scratch
        self.assertEqual(kept, 0)
