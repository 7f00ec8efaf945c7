// One pool for all parallel loops and forks, nested to any depth and started from any thread.
//
// A thread needs one of `threads` seats to run a task. One that must wait gives up its seat and
// sleeps, and the seat goes to a sleeper that can go on, or else to work that nobody has begun, on
// a new thread if need be. So whatever could finish on any number of threads finishes on one.
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <new>
#include <thread>

#include "runtime/job.h"

namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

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
    std::atomic<bool> is_seated = false;
    std::condition_variable woken{};
};

bool try_take(pleat_semaphore& semaphore, int64_t permits) {
    for (int64_t left = semaphore.permits; left >= permits;) {
        if (semaphore.permits.compare_exchange_weak(left, left - permits)) return true;
    }
    return false;
}

thread_local bool has_seat = false;

class Pool {
public:
    ~Pool() {
        Lock lock(mutex_);
        is_closing_ = true;
        for (Sleeper* each : idle_) wake(*each);
        lock.unlock();
        for (std::thread& worker : workers_) worker.join();
    }

    void set_threads(int threads) {
        const Lock lock(mutex_);
        threads_ = threads > 0 ? std::min(threads, most_threads) : cores_;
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

    // Not while another task wants the seat, or the core. On a busy machine the task that is waited
    // for may not be running at all, so each watch in vain doubles the time until the next.
    template <typename Condition>
    bool watch(Condition holds) const {
        thread_local int in_vain = 0;
        thread_local int skipped = 0;
        if (holds()) return true;
        skipped = std::min(skipped + 1, 1 << in_vain);
        if (skipped < (1 << in_vain)) return false;
        for (const auto deadline = Clock::now() + longest_watch; !holds();) {
            if (threads_ == 1 || seated_ > cores_ || is_crowded_) return false;
            if (Clock::now() < deadline) continue;
            in_vain = std::min(in_vain + 1, most_in_vain);
            skipped = 0;
            return false;
        }
        in_vain = skipped = 0;
        return true;
    }

    static void wake(Sleeper& sleeper) {
        sleeper.is_seated = true;
        sleeper.woken.notify_one();
    }

    void block(Lock& lock, Sleeper& self) {
        blocked_.push_back(&self);
        leave_seat(self.job);
        self.woken.wait(lock, [&] { return self.is_seated.load(); });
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
            wake(*ready_.front());
            ready_.pop_front();
        }
    }

    void send_helper(Work& work) {
        if (!idle_.empty()) {
            idle_.back()->work = &work;
            wake(*idle_.back());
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

    bool start_worker(Work& work) try {
        workers_.emplace_back([this, &work] { serve(&work); });
        return true;
    } catch (const std::system_error&) {
        return false;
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
            watch([&] { return self.is_seated.load(); });
            lock.lock();
            self.woken.wait(lock, [&] { return self.is_seated || is_closing_; });
            work = self.work;
        }
    }

    const int cores_ = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
    std::atomic<int> threads_{cores_};
    std::atomic<int> seated_{0};
    std::atomic<bool> is_crowded_{false};  // Whether anything waits for a seat.
    std::mutex mutex_;
    std::vector<Work*> works_;  // Outer ones first: their iterations are the longest.
    std::vector<Sleeper*> blocked_;
    std::deque<Sleeper*> ready_;
    std::vector<Sleeper*> idle_;
    std::vector<std::thread> workers_;
    bool is_closing_ = false;
};

Pool& pool() {
    static Pool shared;
    return shared;
}

}  // namespace

void pleat_set_threads(int threads) {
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
