// One pool for all parallel loops, nested to any depth and started from any thread.
//
// Whoever starts a loop works on it, and waits only for iterations that other threads are already
// running. So every loop makes progress with any number of workers, none included.
#include <algorithm>
#include <condition_variable>
#include <thread>

#include "runtime/job.h"

namespace {

// Iterations are claimed in about this many runs a thread: few enough to be cheap, and enough to
// even out the load.
constexpr int64_t runs_per_thread = 16;
constexpr int most_threads = 1024;

struct ParallelLoop {
    pleat_job* job;
    pleat_task task;
    void* closure;
    std::atomic<int64_t> next;
    int64_t end;
    int64_t run_length;
    int helpers = 0;  // Guarded by the pool's mutex.

    bool has_work() const { return next < end && job->status == PLEAT_OK; }

    void work() {
        for (int64_t first = 0; (first = next.fetch_add(run_length)) < end;) {
            for (int64_t i = first; i < std::min(first + run_length, end); i++) {
                if (job->status.load(std::memory_order_relaxed) != PLEAT_OK ||
                    task(job, closure, i) != 0)
                    return;
            }
        }
    }
};

class Pool {
public:
    ~Pool() {
        {
            const std::lock_guard lock(mutex_);
            is_closing_ = true;
        }
        work_arrived_.notify_all();
        for (std::thread& worker : workers_) worker.join();
    }

    void set_threads(int threads) {
        threads_ = threads > 0 ? std::min(threads, most_threads) : cores();
    }
    int threads() const { return threads_; }

    void run(ParallelLoop& loop) {
        std::unique_lock lock(mutex_);
        start_workers();
        loops_.push_back(&loop);
        lock.unlock();
        work_arrived_.notify_all();
        loop.work();
        lock.lock();
        std::erase(loops_, &loop);
        helper_left_.wait(lock, [&] { return loop.helpers == 0; });
    }

private:
    static int cores() {
        return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
    }

    void start_workers() {
        try {
            while (std::ssize(workers_) + 1 < threads_) workers_.emplace_back([this] { serve(); });
        } catch (const std::system_error&) {
            // The threads that there are will do the work.
            threads_ = static_cast<int>(workers_.size()) + 1;
        }
    }

    void serve() {
        std::unique_lock lock(mutex_);
        while (!is_closing_) {
            const auto found = std::ranges::find_if(loops_, &ParallelLoop::has_work);
            if (found == loops_.end() || busy_ + 1 >= threads_) {
                work_arrived_.wait(lock);
                continue;
            }
            ParallelLoop& loop = **found;
            loop.helpers++;
            busy_++;
            lock.unlock();
            loop.work();
            lock.lock();
            busy_--;
            if (--loop.helpers == 0) helper_left_.notify_all();
        }
    }

    std::atomic<int> threads_{cores()};
    std::mutex mutex_;
    std::condition_variable work_arrived_;
    std::condition_variable helper_left_;
    std::vector<ParallelLoop*> loops_;
    std::vector<std::thread> workers_;
    int busy_ = 0;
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

int pleat_parallel_for(pleat_job* job, pleat_task task, void* closure, int64_t begin, int64_t end) {
    const int threads = pool().threads();
    ParallelLoop loop{job,     task,
                      closure, begin,
                      end,     std::max<int64_t>((end - begin) / (threads * runs_per_thread), 1)};
    threads == 1 || end - begin < 2 ? loop.work() : pool().run(loop);
    return job->status;
}
