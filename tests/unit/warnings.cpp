#include <doctest/doctest.h>
#include <pleat/compiler.h>

TEST_CASE("a request that is not met is a warning, once, at its directive") {
    pleat::Program program(
        "pipeline p(n: index) -> (out: index[2, n]) { out[c, x] = sum(r in 0..x, r + c) }\n"
        "schedule { out: unroll(c) vectorize(x, 4) }");
    pleat::Compiler().lower(program);
    REQUIRE(program.warnings().size() == 1);
    CHECK(program.warnings().front().place == "<program>:2:27");
    CHECK(program.warnings().front().message.find("stays scalar") != std::string::npos);
}
