#include <doctest/doctest.h>
#include <pleat/compiler.h>
#include <pleat/kernel.h>
#include <pleat/object.h>

#include <numeric>

TEST_CASE("a program that is tuned for masks has no scalar tail, and runs on this machine") {
    const std::string text =
        "pipeline p(xs: i32[n]) -> (out: i32[n]) { out[x] = xs[x] * 3 }\n"
        "schedule { out: vectorize(x, 8) }";
    pleat::Program plain(text);
    pleat::Compiler().lower(plain);
    CHECK(plain.str().find(" tail") != std::string::npos);

    pleat::Program tuned(text);
    CHECK_THROWS_WITH(pleat::tune(tuned, "x86_64-linux-gnu", "x86-64-v9"),
                      doctest::Contains("has no processor"));
    pleat::tune(tuned, "x86_64-linux-gnu", "x86-64-v4");
    pleat::Compiler().lower(tuned);
    CHECK(tuned.str().find(" tail") == std::string::npos);

    pleat::Kernel kernel(tuned);
    const std::span<int32_t> xs = kernel.input<int32_t>("xs", {11});
    std::iota(xs.begin(), xs.end(), 0);
    kernel.run();
    CHECK(kernel.output<int32_t>("out").back() == 30);
}
