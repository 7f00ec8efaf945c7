#include <doctest/doctest.h>
#include <pleat/compiler.h>
#include <pleat/kernel.h>
#include <pleat/object.h>

#include <numeric>

#include "backend/backend.h"
#include "core/elaborate/program.h"
#include "passes/passes.h"

namespace {

std::string llvm_with_masks(const std::string& program) {
    pleat::Context context;
    pleat::Compilation compilation(
        pleat::parse_pipeline(context, pleat::make_source("p", program)));
    const pleat::Target target{"x86_64-linux-gnu", "x86-64-v4"};
    compilation.target = pleat::traits_of(target);
    pleat::run_passes(compilation, pleat::standard_passes());
    return pleat::emit_code(compilation.pipeline, pleat::Emit::LlvmIr, target);
}

}  // namespace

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

TEST_CASE("a masked store stays masked where a version of the loops has its array on the heap") {
    const std::string code = llvm_with_masks(R"(
        pipeline p(n: index) -> (out: i32[3, n]) {
            f[y, x] = i32(x * 3 + y)
            out[y, x] = f[y, x] + f[y, n - 1 - x]
        }
        schedule {
            out: specialize(n == 64)
            f: compute_at(out.y) specialize(n <= 64) vectorize(x)
        })");
    CHECK(code.find("masked.store") != std::string::npos);
}

TEST_CASE("a masked gather is made in pieces whose lanes number a power of two") {
    const std::string code = llvm_with_masks(R"(
        pipeline p(xs: i32[n]) -> (out: i32[n]) {
            out[x] = 0
            for x in 0..n { if xs[x] > 0 { out[x] += xs[n - 1 - x] } }
        }
        schedule { out(1): vectorize(x, 48) })");
    CHECK(code.find("masked.gather.v32") != std::string::npos);
    CHECK(code.find("masked.gather.v16") != std::string::npos);
    CHECK(code.find("masked.gather.v48") == std::string::npos);
}

TEST_CASE("sums in a vector of 24 lanes go round their loop in whole registers") {
    const std::string code = llvm_with_masks(R"(
        pipeline p(rows: f32[n, 24]) -> (out: f32[24]) {
            total[x] = 0.0
            for r in 0..n { total[x] += rows[r, x] }
            out[x] = total[x]
        }
        schedule {
            total: compute_root reorder(r, x) vectorize(x)
            out: vectorize(x)
        })");
    CHECK(code.find("phi <32 x float>") != std::string::npos);
    CHECK(code.find("phi <24 x float>") == std::string::npos);
}
