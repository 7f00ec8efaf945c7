// The runtime alone, under ThreadSanitizer. The tasks do what generated code does.
#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "runtime/internal.h"

namespace {

using Side = std::function<int()>;

int call(const std::function<int(pleat_job*)>& body) {
    const std::array<const void*, 1> arguments{&body};
    return pleat_call(
        [](pleat_job* job, void* const* given) {
            return (*static_cast<const std::function<int(pleat_job*)>*>(given[0]))(job);
        },
        const_cast<void* const*>(arguments.data()));
}

int run_iteration(pleat_job* /*job*/, void* body, int64_t iteration) {
    return (*static_cast<std::function<int(int64_t)>*>(body))(iteration);
}

int loop(pleat_job* job, int64_t count, std::function<int(int64_t)> body) {
    return pleat_parallel_for(job, run_iteration, &body, 0, count);
}

int both(pleat_job* job, const Side& first, const Side& second) {
    std::function<int(int64_t)> body = [&](int64_t side) { return side == 0 ? first() : second(); };
    return pleat_fork(job, run_iteration, &body);
}

int with_storage(pleat_job* job, int64_t size, const std::function<int(int64_t*)>& body) {
    void* memory = pleat_allocate(job, "ring", sizeof(int64_t), 1, &size);
    if (memory == nullptr) return 1;
    const int status = body(static_cast<int64_t*>(memory));
    pleat_release(memory);
    return status;
}

constexpr int64_t rounds = 6;
constexpr int64_t slots = 2;
using Sink = std::function<int(int64_t)>;

// Hands `sink` each round's number plus `depth`, through that many rings in nested tasks.
int chain(pleat_job* job, int depth, const Sink& sink) {
    if (depth == 0) {
        for (int64_t round = 0; round < rounds; round++) {
            if (with_storage(job, 1, [&](int64_t* own) { return sink(*own = round); }) != 0)
                return 1;
        }
        return 0;
    }
    pleat_semaphore ready{0, 0};
    pleat_semaphore room{slots, 0};
    return with_storage(job, slots, [&](int64_t* ring) {
        int64_t written = 0;
        const Sink put = [&](int64_t value) {
            if (pleat_acquire(job, &room, 1) != 0) return 1;
            ring[written++ % slots] = value + 1;
            pleat_signal(&ready, 1);
            return 0;
        };
        const Side take_all = [&] {
            for (int64_t round = 0; round < rounds; round++) {
                if (pleat_acquire(job, &ready, 1) != 0 || sink(ring[round % slots]) != 0) return 1;
                pleat_signal(&room, 1);
            }
            return 0;
        };
        return both(
            job, [&] { return chain(job, depth - 1, put); }, take_all);
    });
}

constexpr int64_t strips = 3;
constexpr int depth = 3;
constexpr int64_t right_total = strips * 2 * (rounds * depth + rounds * (rounds - 1) / 2);

// Forks in a parallel loop, and parallel loops in those forks.
int nest(std::atomic<int64_t>& total) {
    return call([&](pleat_job* job) {
        return loop(job, strips, [&](int64_t) {
            return chain(job, depth, [&](int64_t value) {
                return loop(job, 2, [&](int64_t) { return total += value, 0; });
            });
        });
    });
}

void linger(int milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

std::atomic<int> allocations_left;
std::atomic<int> live_allocations;

}  // namespace

TEST_CASE("nested forks and loops finish with any thread count, from several callers at once") {
    for (const int threads : {1, 2, 3, 8}) {
        pleat_set_threads(threads);
        std::array<std::atomic<int64_t>, 3> totals{};
        {
            std::vector<std::jthread> callers;
            callers.reserve(totals.size());
            for (std::atomic<int64_t>& total : totals) callers.emplace_back([&] { nest(total); });
        }
        for (const std::atomic<int64_t>& total : totals) CHECK(total == right_total);
    }
}

TEST_CASE("a failure of each allocation in turn stops every task and frees everything") {
    pleat_set_allocator(
        [](size_t /*bytes*/) -> void* {
            if (allocations_left-- == 0) return nullptr;
            live_allocations++;
            return std::aligned_alloc(64, 64);
        },
        [](void* memory) {
            live_allocations--;
            std::free(memory);
        });
    constexpr int allocations = strips * (depth + rounds);
    for (const int threads : {1, 2, 8}) {
        pleat_set_threads(threads);
        for (int failing = 0; failing <= allocations; failing++) {
            allocations_left = failing;
            std::atomic<int64_t> total = 0;
            CHECK(nest(total) == (failing < allocations ? PLEAT_OUT_OF_MEMORY : PLEAT_OK));
            CHECK(live_allocations == 0);
        }
    }
    pleat_set_allocator(nullptr, nullptr);
}

TEST_CASE("the first failure is the one reported, and it wakes a nested task that waits") {
    for (const int threads : {1, 4}) {
        pleat_set_threads(threads);
        pleat_semaphore never{0, 0};
        const int status = call([&](pleat_job* job) {
            const Side wait = [&] {
                pleat_acquire(job, &never, 1);
                return pleat_fail(job, PLEAT_EXTERN_FAILED, "second", nullptr), 1;
            };
            return both(
                job, [&] { return both(job, wait, wait); },
                [&] {
                    return linger(5), pleat_fail(job, PLEAT_CHECK_FAILED, "first", nullptr), 1;
                });
        });
        CHECK(status == PLEAT_CHECK_FAILED);
        CHECK(std::string(pleat_last_error()) == "first");
    }
}

TEST_CASE("a release wakes every sleeper that it has enough for, however many each needs") {
    for (const int threads : {1, 4}) {
        pleat_set_threads(threads);
        pleat_semaphore permits{0, 0};
        const int status = call([&](pleat_job* job) {
            const auto take = [&](int64_t count) {
                return Side([&, count] { return pleat_acquire(job, &permits, count); });
            };
            const Side give = [&] {
                for (const int64_t count : {1, 1, 5}) linger(2), pleat_signal(&permits, count);
                return 0;
            };
            return both(
                job, [&] { return both(job, take(3), take(4)); }, give);
        });
        CHECK(status == PLEAT_OK);
        CHECK(permits.permits == 0);
    }
}

TEST_CASE("no more tasks run at once than there are threads") {
    for (const int threads : {1, 2}) {
        pleat_set_threads(threads);
        std::atomic<int> running = 0;
        std::atomic<bool> was_exceeded = false;
        const Sink work = [&](int64_t) {
            if (++running > threads) was_exceeded = true;
            linger(1);
            return running--, 0;
        };
        CHECK(call([&](pleat_job* job) {
                  return loop(job, 4, [&](int64_t) { return chain(job, 2, work); });
              }) == PLEAT_OK);
        CHECK(!was_exceeded);
    }
}

TEST_CASE("the sides of a fork, and the iterations of a loop, run at the same time") {
    pleat_set_threads(2);
    std::latch sides(2);
    std::latch iterations(2);
    const Side meet = [&] { return sides.arrive_and_wait(), 0; };
    CHECK(call([&](pleat_job* job) { return both(job, meet, meet); }) == PLEAT_OK);
    CHECK(call([&](pleat_job* job) {
              return loop(job, 2, [&](int64_t) { return iterations.arrive_and_wait(), 0; });
          }) == PLEAT_OK);
}

TEST_CASE("a task that waits for long goes to sleep") {
    pleat_set_threads(2);
    pleat_semaphore permits{0, 0};
    const int status = call([&](pleat_job* job) {
        const Side release_once_asleep = [&] {
            while (permits.sleepers == 0) linger(1);
            return pleat_signal(&permits, 1), 0;
        };
        return both(
            job, [&] { return pleat_acquire(job, &permits, 1); }, release_once_asleep);
    });
    CHECK(status == PLEAT_OK);
}

TEST_CASE("tasks that take turns in one seat see each other's every step") {
    pleat_set_threads(1);
    constexpr int turns = 5000;
    std::array<pleat_semaphore, 2> may_go{{{1, 0}, {0, 0}}};
    int steps = 0;
    int out_of_turn = 0;
    const int status = call([&](pleat_job* job) {
        const auto side = [&](int own) {
            return Side([&, own] {
                for (int turn = 0; turn < turns; turn++) {
                    if (pleat_acquire(job, &may_go[own], 1) != 0) return 1;
                    out_of_turn += steps++ != 2 * turn + own ? 1 : 0;
                    pleat_signal(&may_go[1 - own], 1);
                }
                return 0;
            });
        };
        return both(job, side(0), side(1));
    });
    CHECK(status == PLEAT_OK);
    CHECK(steps == 2 * turns);
    CHECK(out_of_turn == 0);
}
