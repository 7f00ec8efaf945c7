#include "rulegen/prove/workers.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <list>
#include <system_error>
#include <vector>

namespace pleat {
namespace {

// Ends a whole result. The exit status cannot tell, since it is lost where SIGCHLD is ignored.
constexpr std::string_view end_mark = "\nend of result\n";

int checked(int status, const char* call) {
    if (status < 0) throw std::system_error(errno, std::generic_category(), call);
    return status;
}

// Processor time, unlike the clock, does not run out sooner on a busy machine.
void limit_processor_time(double seconds) {
    sigset_t timer_signal;
    sigemptyset(&timer_signal);
    sigaddset(&timer_signal, SIGVTALRM);
    sigprocmask(SIG_UNBLOCK, &timer_signal, nullptr);
    std::signal(SIGVTALRM, SIG_DFL);
    const auto microseconds = std::llround(seconds * 1e6) + 1;
    const itimerval timer{{}, {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

// One job in a process that outlives neither this object nor its parent.
class Child {
public:
    Child(size_t job, const std::function<std::string(size_t)>& work, double cpu_seconds)
        : job_(job) {
        std::array<int, 2> ends{};
        checked(pipe(ends.data()), "pipe");
        const pid_t parent = getpid();
        process_ = checked(fork(), "fork");
        if (process_ == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (getppid() != parent) _exit(1);
            limit_processor_time(cpu_seconds);
            work_and_exit(work, ends[1]);
        }
        close(ends[1]);
        pipe_ = ends[0];
    }
    ~Child() {
        if (!has_ended_) kill(process_, SIGKILL);
        close(pipe_);
        waitpid(process_, nullptr, 0);
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    size_t job() const { return job_; }
    pollfd readiness() const { return {pipe_, POLLIN, 0}; }

    // Whether that was the last of it.
    bool read_output() {
        std::array<char, 4096> chunk{};
        const ssize_t count = read(pipe_, chunk.data(), chunk.size());
        if (count > 0) output_.append(chunk.data(), count);
        return has_ended_ = count == 0;
    }

    std::optional<std::string> result() const {
        if (!output_.ends_with(end_mark)) return std::nullopt;
        return output_.substr(0, output_.size() - end_mark.size());
    }

private:
    [[noreturn]] void work_and_exit(const std::function<std::string(size_t)>& work,
                                    int pipe) const {
        try {
            const std::string result = work(job_).append(end_mark);
            FILE* out = fdopen(pipe, "w");
            std::fwrite(result.data(), 1, result.size(), out);
            _exit(std::fclose(out));
        } catch (...) {
            _exit(1);
        }
    }

    size_t job_;
    pid_t process_ = 0;
    int pipe_ = -1;
    bool has_ended_ = false;
    std::string output_;
};

}  // namespace

unsigned usable_cores() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

void run_isolated(size_t jobs, WorkerLimits limits, const std::function<std::string(size_t)>& work,
                  const std::function<void(size_t, std::optional<std::string>)>& done) {
    std::list<Child> children;
    for (size_t next = 0; next < jobs || !children.empty();) {
        while (next < jobs && children.size() < limits.processes)
            children.emplace_back(next++, work, limits.cpu_seconds);
        std::vector<pollfd> pipes;
        pipes.reserve(children.size());
        for (const Child& child : children) pipes.push_back(child.readiness());
        if (poll(pipes.data(), pipes.size(), -1) < 0) continue;
        auto child = children.begin();
        for (const pollfd& pipe : pipes) {
            if (pipe.revents == 0 || !child->read_output()) {
                ++child;
                continue;
            }
            done(child->job(), child->result());
            child = children.erase(child);
        }
    }
}

}  // namespace pleat
