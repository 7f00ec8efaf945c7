#include <doctest/doctest.h>
#include <pleat/reasoner.h>

#include <atomic>
#include <csignal>
#include <string>
#include <thread>

namespace pleat {

TEST_CASE("the host's handler for SIGINT is in place before, during and after a query") {
    struct sigaction own {};
    struct sigaction before {};
    own.sa_sigaction = [](int, siginfo_t*, void*) {};
    own.sa_flags = SA_SIGINFO;
    sigaction(SIGINT, &own, &before);

    std::atomic<bool> is_done = false;
    size_t by_solver = 0;
    std::thread asker([&] {
        Reasoner reasoner;
        for (const char* claim :
             {"x * x >= x", "x + y != 7", "(a:u32 | b:u32) - (a & b) == (a ^ b)"})
            reasoner.prove(reasoner.parse(claim));
        by_solver = reasoner.statistics().by_solver;
        is_done = true;
    });
    bool is_kept = true;
    for (bool is_last = false; !is_last; std::this_thread::yield()) {
        is_last = is_done;
        struct sigaction found {};
        sigaction(SIGINT, nullptr, &found);
        is_kept &= found.sa_sigaction == own.sa_sigaction && (found.sa_flags & SA_SIGINFO) != 0;
    }
    asker.join();
    sigaction(SIGINT, &before, nullptr);
    CHECK(by_solver > 0);
    CHECK(is_kept);
}

}  // namespace pleat
