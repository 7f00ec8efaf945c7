#include "pleat/reasoner.h"

#include <doctest/doctest.h>

#include <array>
#include <thread>

namespace pleat {

using Truth = Reasoner::Truth;
using Trend = Reasoner::Trend;

TEST_CASE("claims are proved, refuted with values, or left open") {
    Reasoner reasoner;
    const Expr x = reasoner.variable("x");
    const Expr n = reasoner.variable("n");
    {
        const Reasoner::Scope scope(reasoner);
        reasoner.assume(0 <= x && x < n);
        CHECK(reasoner.prove(x / 2 < n).truth == Truth::Yes);
        CHECK(reasoner.statistics().by_solver == 0);
        CHECK(reasoner.prove(x * x < n * n).truth == Truth::Yes);
        CHECK(reasoner.statistics().by_solver == 1);
        CHECK(reasoner.prove(x * x < n * n).truth == Truth::Yes);
        CHECK(reasoner.statistics().by_solver == 1);
        const Reasoner::Decision refuted = reasoner.prove(x + 1 < n);
        REQUIRE(refuted.truth == Truth::No);
        CHECK(std::stoll(refuted.counterexample.at("x")) + 1 ==
              std::stoll(refuted.counterexample.at("n")));
        CHECK(reasoner.simplify(min(x, n)).same_as(x));
    }
    CHECK(reasoner.prove(x / 2 < n).truth == Truth::No);
    CHECK(reasoner.simplify(min(x, n)).str() == "min(n, x)");
    CHECK(reasoner.prove(reasoner.parse("!(exp(t:f32) < 0.0)")).truth == Truth::Unknown);
}

TEST_CASE("bounds and trends, through products and quotients of parameters") {
    Reasoner reasoner;
    const Expr i = reasoner.variable("i");
    const Expr p = reasoner.variable("p");
    const Expr n = reasoner.variable("n");
    const Expr zero = reasoner.constant(0);
    CHECK(reasoner.trend(i * p, i, zero, n) == Trend::Unknown);
    reasoner.assume(p > 0);
    CHECK(reasoner.trend(i * p, i, zero, n) == Trend::Rising);
    CHECK(reasoner.trend(-i / p, i, zero, n) == Trend::Falling);
    CHECK(reasoner.trend(i * i - i, i, zero, n) == Trend::Rising);
    CHECK(reasoner.trend(i / 2 + i % 2, i, zero, n) == Trend::Rising);
    CHECK(reasoner.trend(i % 7, i, zero, n) == Trend::Unknown);
    CHECK(reasoner.trend(n * p, i, zero, n) == Trend::Constant);

    const auto [low, high] = reasoner.bounds(i * p + 1, i, zero, n);
    CHECK(low->str() == "1");
    CHECK(high->str() == "p * (n - 1) + 1");
    // The sum wraps where the offset is near the top of its type.
    CHECK(!reasoner.bounds(reasoner.parse("index(i64(i % 5) + offset:i64)"), i, zero, n).low);
    CHECK(reasoner.constant_bounds((i + 9) / 4 - i / 4).low == 2);
    CHECK(reasoner.constant_bounds((i + 9) / 4 - i / 4).high == 3);
    CHECK(reasoner.constant_bounds((i + 1) / p - i / p).high == 1);
    CHECK(!reasoner.constant_bounds(p).high);
}

TEST_CASE("misuse is an error") {
    Reasoner reasoner;
    Reasoner other;
    const Expr x = reasoner.variable("x");
    CHECK_THROWS_WITH(x + reasoner.variable("y", "u8"), doctest::Contains("type clash"));
    CHECK_THROWS_WITH(reasoner.variable("y", "u8") + 300, doctest::Contains("does not fit"));
    CHECK_THROWS_WITH(x + other.variable("x"), doctest::Contains("another Reasoner"));
    CHECK_THROWS_WITH(reasoner.assume(x), doctest::Contains("type clash"));
    CHECK_THROWS_WITH(reasoner.variable("a + b"), doctest::Contains("not a name"));
}

TEST_CASE("two reasoners work on two threads") {
    std::array<int, 2> proved{};
    const auto work = [](int& count) {
        Reasoner reasoner;
        const Expr x = reasoner.variable("x");
        for (int k = 1; k <= 40; k++)
            count += reasoner.prove(x * x + k * k >= x * (2 * k)).truth != Truth::No &&
                     reasoner.simplify(x * k / k).same_as(x);
    };
    std::thread second(work, std::ref(proved[1]));
    work(proved[0]);
    second.join();
    CHECK(proved == std::array{40, 40});
}

}  // namespace pleat
