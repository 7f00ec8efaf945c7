#include "rulegen/prove/workers.h"

#include <poll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <vector>

namespace pleat {
namespace {

struct Child {
    size_t job;
    pid_t process;
    std::string output;
};

int checked(int status, const char* call) {
    if (status < 0) throw std::system_error(errno, std::generic_category(), call);
    return status;
}

// Processor time, unlike the clock, does not run out sooner on a busy machine.
[[noreturn]] void work_and_exit(const std::function<std::string()>& work, double cpu_seconds,
                                int pipe) {
    const auto microseconds = std::llround(cpu_seconds * 1e6) + 1;
    const itimerval timer{{}, {microseconds / 1000000, microseconds % 1000000}};
    std::signal(SIGVTALRM, SIG_DFL);
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
    try {
        const std::string result = work();
        FILE* out = fdopen(pipe, "w");
        _exit(std::fwrite(result.data(), 1, result.size(), out) == result.size() &&
                      std::fclose(out) == 0
                  ? 0
                  : 1);
    } catch (const std::exception&) {
        _exit(1);
    }
}

}  // namespace

void run_isolated(size_t jobs, WorkerLimits limits, const std::function<std::string(size_t)>& work,
                  const std::function<void(size_t, std::optional<std::string>)>& done) {
    std::vector<Child> children;
    std::vector<pollfd> pipes;
    for (size_t next = 0; next < jobs || !children.empty();) {
        for (; next < jobs && children.size() < limits.processes; next++) {
            std::array<int, 2> ends{};
            checked(pipe(ends.data()), "pipe");
            const pid_t process = checked(fork(), "fork");
            if (process == 0)
                work_and_exit([&] { return work(next); }, limits.cpu_seconds, ends[1]);
            close(ends[1]);
            children.push_back({next, process, ""});
            pipes.push_back({ends[0], POLLIN, 0});
        }
        if (poll(pipes.data(), pipes.size(), -1) < 0) continue;
        for (auto i = std::ssize(pipes); i-- > 0;) {
            if (pipes[i].revents == 0) continue;
            std::array<char, 4096> chunk{};
            if (const ssize_t count = read(pipes[i].fd, chunk.data(), chunk.size()); count > 0) {
                children[i].output.append(chunk.data(), count);
                continue;
            }
            int status = -1;
            waitpid(children[i].process, &status, 0);
            close(pipes[i].fd);
            done(children[i].job, status == 0 ? std::optional(children[i].output) : std::nullopt);
            children.erase(children.begin() + i);
            pipes.erase(pipes.begin() + i);
        }
    }
}

}  // namespace pleat
