// One pool for all parallel loops and forks, nested to any depth and started from any thread.
//
// A thread needs one of `threads` seats to run a task. One that must wait gives up its seat and
// sleeps, and the seat goes to a sleeper that can go on, or else to work that nobody has begun, on
// a new thread if need be. So whatever could finish on any number of threads finishes on one.
#include <algorithm>
#include <chrono>
#include <deque>
#include <new>
#include <utility>

#include "runtime/job.h"
#include "runtime/system.h"

namespace {

using Clock = std::chrono::steady_clock;
using pleat::runtime::usable_cores;

// Iterations are claimed in runs of this share of what is left for each thread: long ones first,
// which are cheap, and short ones last, which even out the load.
constexpr int64_t runs_per_thread = 4;
constexpr int most_threads = 1024;
// About what it costs to fall asleep and be woken. Watching for that long first at most doubles
// the cost of a wait, and saves all of it where the wait is short.
constexpr std::chrono::microseconds longest_watch{100};
constexpr int most_in_vain = 6;

// The iterations of a parallel loop, or the two sides of a fork.
struct Work {
    pleat_job* job;
    pleat_task task;
    void* closure;
    std::atomic<int64_t> next;
    int64_t end;
    const int most_helpers;
    // These change only under the pool's mutex.
    std::atomic<int> helpers = 0;
    bool lacks_threads = false;

    bool wants_help() const {
        return helpers < most_helpers && !lacks_threads && next < end && job->status == PLEAT_OK;
    }

    void run() {
        const int64_t runs = (most_helpers + 1) * runs_per_thread;
        for (int64_t first = next; first < end;) {
            const int64_t last = first + std::max<int64_t>((end - first) / runs, 1);
            if (!next.compare_exchange_weak(first, last)) continue;
            for (; first < last; first++) {
                if (job->status.load(std::memory_order_relaxed) != PLEAT_OK ||
                    task(job, closure, first) != 0)
                    return;
            }
            first = next;
        }
    }
};

// A thread with no seat. It waits for permits, for the helpers of its work, or for work to help.
struct Sleeper {
    pleat_job* job = nullptr;
    pleat_semaphore* semaphore = nullptr;
    int64_t permits = 0;
    Work* work = nullptr;
    pthread_t thread = pthread_self();
    pleat::runtime::Event seated{};
    std::atomic<bool> is_watching = false;
    Sleeper* next_to_wake = nullptr;
};

// Sleepers are woken only once it is unlocked, since the first thing that they do may be to lock.
class PoolMutex {
public:
    void lock() { mutex_.lock(); }
    void unlock() {
        Sleeper* next = std::exchange(to_wake_, nullptr);
        mutex_.unlock();
        while (next != nullptr) std::exchange(next, next->next_to_wake)->seated.happen();
    }
    void wake(Sleeper& sleeper) { sleeper.next_to_wake = std::exchange(to_wake_, &sleeper); }

private:
    std::mutex mutex_;
    Sleeper* to_wake_ = nullptr;
};
using Lock = std::unique_lock<PoolMutex>;

bool try_take(pleat_semaphore& semaphore, int64_t permits) {
    for (int64_t left = semaphore.permits; left >= permits;) {
        if (semaphore.permits.compare_exchange_weak(left, left - permits)) return true;
    }
    return false;
}

thread_local bool has_seat = false;

class Pool;
Pool& pool();

class Pool {
public:
    explicit Pool(int threads) { set_threads(threads); }

    // Busy workers stay: one of them may be the thread that ends the process.
    void end_idle_workers() {
        for (Lock lock(mutex_); !idle_.empty(); lock.lock()) {
            const pthread_t worker = idle_.back()->thread;
            mutex_.wake(*idle_.back());
            idle_.pop_back();
            lock.unlock();
            pthread_join(worker, nullptr);
        }
    }

    void set_threads(int threads) {
        const Lock lock(mutex_);
        cores_ = usable_cores();
        threads_ = std::min(threads > 0 ? threads : cores_.load(), most_threads);
        fill_seats();
    }
    int threads() const { return threads_; }

    void run(Work& work) {
        const CallerSeat seat(*this);
        Lock lock(mutex_);
        works_.push_back(&work);
        fill_seats();
        lock.unlock();
        work.run();
        watch([&] { return work.helpers == 0; });
        lock.lock();
        std::erase(works_, &work);
        if (work.helpers == 0) return;
        Sleeper self{.job = work.job, .work = &work};
        block(lock, self);
    }

    void acquire(pleat_job* job, pleat_semaphore& semaphore, int64_t permits) {
        const CallerSeat seat(*this);
        if (watch([&] { return job->status != PLEAT_OK || try_take(semaphore, permits); })) return;
        Lock lock(mutex_);
        // From here on a release sees the sleeper, and before here the sleeper sees the release.
        semaphore.sleepers++;
        if (job->status == PLEAT_OK && !try_take(semaphore, permits)) {
            Sleeper self{.job = job, .semaphore = &semaphore, .permits = permits};
            block(lock, self);
        }
        semaphore.sleepers--;
    }

    // Hands the permits to every sleeper that they are enough for.
    void pass_on(pleat_semaphore& semaphore) {
        const Lock lock(mutex_);
        unblock([&](const Sleeper& each) {
            return each.semaphore == &semaphore && try_take(semaphore, each.permits);
        });
        fill_seats();
    }

    void cancel(pleat_job* job) {
        const Lock lock(mutex_);
        stop_waits(job);
        fill_seats();
    }

private:
    // A thread that calls a pipeline is never kept waiting for its first seat.
    class CallerSeat {
    public:
        explicit CallerSeat(Pool& pool) : pool_(has_seat ? nullptr : &pool) {
            if (pool_ != nullptr) pool_->seated_++;
            has_seat = true;
        }
        ~CallerSeat() {
            if (pool_ == nullptr) return;
            has_seat = false;
            const Lock lock(pool_->mutex_);
            pool_->seated_--;
            pool_->fill_seats();
        }
        CallerSeat(const CallerSeat&) = delete;
        CallerSeat& operator=(const CallerSeat&) = delete;

    private:
        Pool* pool_;
    };

    // On a busy machine the task that is waited for may not be running at all, so each watch in
    // vain doubles the time until the next.
    template <typename Condition, typename Permission>
    static bool watch(Condition holds, Permission may_watch) {
        thread_local int in_vain = 0;
        thread_local int skipped = 0;
        if (holds()) return true;
        skipped = std::min(skipped + 1, 1 << in_vain);
        if (skipped < (1 << in_vain)) return false;
        for (const auto deadline = Clock::now() + longest_watch; !holds();) {
            if (!may_watch()) return false;
            if (Clock::now() < deadline) continue;
            in_vain = std::min(in_vain + 1, most_in_vain);
            skipped = 0;
            return false;
        }
        in_vain = skipped = 0;
        return true;
    }

    // Not while another task wants the seat, or the core.
    template <typename Condition>
    bool watch(Condition holds) const {
        return watch(holds, [&] { return threads_ > 1 && seated_ <= cores_ && !is_crowded_; });
    }

    // Tasks that take turns in one seat often have it back at once. A spare core can watch for
    // that.
    void block(Lock& lock, Sleeper& self) {
        const bool hands_over = is_crowded_;
        blocked_.push_back(&self);
        leave_seat(self.job);
        const bool watches = hands_over && seated_ + watchers_ < cores_;
        if (watches) {
            self.is_watching = true;
            watchers_++;
        }
        lock.unlock();
        if (watches) watch([&] { return self.seated.has_happened(); }, [] { return true; });
        end_watch(self);
        self.seated.wait();
    }

    void end_watch(Sleeper& sleeper) {
        if (sleeper.is_watching.exchange(false)) watchers_--;
    }

    void leave_seat(pleat_job* job) {
        seated_--;
        const auto could_go_on = [&](Work* each) { return each->job == job && each->wants_help(); };
        if (--job->awake == 0 && std::ranges::none_of(works_, could_go_on))
            fail(job, PLEAT_CHECK_FAILED, "deadlock: no task can go on");
        fill_seats();
    }

    template <typename Condition>
    void unblock(Condition may_go_on) {
        std::erase_if(blocked_, [&](Sleeper* each) {
            if (!may_go_on(*each)) return false;
            each->job->awake++;
            // One that waited for its helpers may hold the atomic section, which others wait for
            // in their seats.
            each->work != nullptr ? ready_.push_front(each) : ready_.push_back(each);
            return true;
        });
    }

    // Helpers must still be waited for: they use memory on the waiter's stack.
    void stop_waits(pleat_job* job) {
        unblock([&](const Sleeper& each) { return each.job == job && each.semaphore != nullptr; });
    }

    void fail(pleat_job* job, int status, const char* message) {
        job->fail(status, message, nullptr);
        stop_waits(job);
    }

    void fill_seats() {
        while (true) {
            const auto work = std::ranges::find_if(works_, &Work::wants_help);
            const bool is_wanted = !ready_.empty() || work != works_.end();
            if (!is_wanted || seated_ >= threads_) {
                is_crowded_ = is_wanted;
                return;
            }
            if (ready_.empty()) {
                send_helper(**work);
                continue;
            }
            seated_++;
            end_watch(*ready_.front());
            mutex_.wake(*ready_.front());
            ready_.pop_front();
        }
    }

    void send_helper(Work& work) {
        if (!idle_.empty()) {
            idle_.back()->work = &work;
            mutex_.wake(*idle_.back());
            idle_.pop_back();
        } else if (!start_worker(work)) {
            // A loop can do without helpers, and so can a fork until one of its sides must wait.
            work.lacks_threads = true;
            if (work.job->awake == 0)
                fail(work.job, PLEAT_OUT_OF_MEMORY, "a thread could not be started");
            return;
        }
        seated_++;
        work.helpers++;
        work.job->awake++;
    }

    static bool start_worker(Work& work) {
        return pleat::runtime::start_thread(
            [](void* first) -> void* {
                pool().serve(static_cast<Work*>(first));
                return nullptr;
            },
            &work);
    }

    void serve(Work* work) {
        has_seat = true;
        while (work != nullptr) {
            work->run();
            Lock lock(mutex_);
            pleat_job* job = work->job;
            if (--work->helpers == 0)
                unblock([&](const Sleeper& each) { return each.work == work; });
            Sleeper self;
            idle_.push_back(&self);
            leave_seat(job);
            lock.unlock();
            watch([&] { return self.seated.has_happened(); });
            self.seated.wait();
            work = self.work;
        }
    }

    std::atomic<int> cores_{1};
    std::atomic<int> threads_{1};
    std::atomic<int> seated_{0};
    std::atomic<int> watchers_{0};         // Threads that have no seat, yet keep a core busy.
    std::atomic<bool> is_crowded_{false};  // Whether anything waits for a seat.
    PoolMutex mutex_;
    std::vector<Work*> works_;  // Outer ones first: their iterations are the longest.
    std::vector<Sleeper*> blocked_;
    std::deque<Sleeper*> ready_;
    std::vector<Sleeper*> idle_;
};

// Never destroyed, so that a pipeline can be called while the process exits.
std::atomic<Pool*> current_pool{nullptr};
std::atomic<int> asked_threads{0};

Pool& pool() {
    if (Pool* made = current_pool) return *made;
    auto* fresh = new Pool(asked_threads);
    if (Pool* none = nullptr; !current_pool.compare_exchange_strong(none, fresh)) delete fresh;
    return *current_pool;
}

// A child has none of its parent's threads, and one of them may have held the mutex.
[[gnu::constructor(101)]] void start_anew_after_fork() {
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
}

// This runs after the host's own destructors. No thread may be left in code that is unloaded.
[[gnu::destructor(101)]] void end_workers() {
    if (Pool* made = current_pool) made->end_idle_workers();
}

}  // namespace

void pleat_set_threads(int threads) {
    asked_threads = threads;
    pool().set_threads(threads);
}

void pleat_fail(pleat_job* job, int status, const char* message, const int64_t* values) {
    if (job->fail(status, message, values)) pool().cancel(job);
}

int pleat_parallel_for(pleat_job* job, pleat_task task, void* closure, int64_t begin, int64_t end) {
    Work loop{job, task, closure, begin, end, pool().threads() - 1};
    loop.most_helpers == 0 || end - begin < 2 ? loop.run() : pool().run(loop);
    return job->status;
}

int pleat_fork(pleat_job* job, pleat_task task, void* closure) {
    Work sides{job, task, closure, 0, 2, 1};
    pool().run(sides);
    return job->status;
}

void pleat_open_semaphore(void* memory, int64_t permits) {
    new (memory) pleat_semaphore{std::max<int64_t>(permits, 0), 0};
}

int pleat_acquire(pleat_job* job, pleat_semaphore* semaphore, int64_t permits) {
    if (permits > 0 && !try_take(*semaphore, permits)) pool().acquire(job, *semaphore, permits);
    return job->status;
}

void pleat_signal(pleat_semaphore* semaphore, int64_t permits) {
    if (permits <= 0) return;
    semaphore->permits += permits;
    if (semaphore->sleepers > 0) pool().pass_on(*semaphore);
}
