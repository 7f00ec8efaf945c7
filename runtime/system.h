// What the pool needs of Linux.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

namespace pleat::runtime {

// Those that this thread may run on, as may the threads that it starts.
inline int usable_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// The thread takes only the signals that it causes. The rest are for the host's own threads.
inline bool start_thread(void* (*run)(void*), void* argument) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
        sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_t thread{};
    const bool has_started = pthread_create(&thread, nullptr, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return has_started;
}

// Happens once, for one waiter, which may destroy it as soon as it has.
class Event {
public:
    bool has_happened() const { return state_ == State::Happened; }

    void wait() {
        State expected = State::Pending;
        state_.compare_exchange_strong(expected, State::SleptOn);
        while (!has_happened())
            syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, State::SleptOn, nullptr);
    }

    void happen() {
        if (state_.exchange(State::Happened) == State::SleptOn)
            syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }

private:
    enum class State : int { Pending, SleptOn, Happened };
    std::atomic<State> state_{State::Pending};
};

}  // namespace pleat::runtime
