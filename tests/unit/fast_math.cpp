#include <doctest/doctest.h>
#include <fmt/format.h>
#include <pleat/compiler.h>
#include <pleat/kernel.h>

#include <cmath>

#include "backend/backend.h"
#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/syntax/print.h"
#include "passes/passes.h"
#include "tests/support/random.h"

namespace pleat::test {
namespace {

constexpr int64_t points = 100'003;

Pipeline lowered(Context& context, const std::string& text, TargetTraits target = {}) {
    Compilation compilation(parse_pipeline(context, make_source("fast", text)));
    compilation.floats = FloatModel::Reals;
    compilation.target = target;
    run_passes(compilation, standard_passes(), {true, nullptr});
    return compilation.pipeline;
}

Array floats_of(const std::vector<double>& values) {
    Array array(Elem::F32, {std::ssize(values)});
    for (size_t i = 0; i < values.size(); i++) array.set(i, Scalar::rounded(Elem::F32, values[i]));
    return array;
}

std::string of_each(std::string_view value) {
    return fmt::format(
        "pipeline p(a: f32[n], b: f32[n]) -> (out: f32[n]) {{\n"
        "    out[i] = let x = a[i] in let y = b[i] in {}\n}}\nschedule {{ out: vectorize(i, 8) }}",
        value);
}

// Magnitudes between these powers of two. Half are spread evenly, and half over the exponents.
struct Domain {
    double least;
    double most;
    bool has_sign = true;

    Array sample(Random& random) const {
        std::vector<double> values(points);
        for (double& each : values) {
            const double share = static_cast<double>(random.bits() >> 11) * 0x1p-53;
            each = random.one_in(2) ? std::lerp(std::exp2(least), std::exp2(most), share)
                                    : std::exp2(std::lerp(least, most, share));
            if (has_sign && random.one_in(2)) each = -each;
        }
        return floats_of(values);
    }
};

struct Claim {
    const char* call;
    Domain x;
    Domain y;
    double (*exact)(double x, double y);
    // What the error is measured against, if not the result.
    double (*scale)(double exact) = [](double exact) { return std::abs(exact); };
};

double one(double /*exact*/) {
    return 1;
}

const std::array claims{
    Claim{"exp(x)", {-30, 6.44}, {}, [](double x, double) { return std::exp(x); }},
    Claim{"exp(x)", {6, 6.4712, false}, {}, [](double x, double) { return std::exp(x); }},
    Claim{"log(x)", {-126, 127.99, false}, {}, [](double x, double) { return std::log(x); }},
    Claim{"log(x)", {-2, 2, false}, {}, [](double x, double) { return std::log(x); }},
    Claim{"sin(x)", {-30, 26}, {}, [](double x, double) { return std::sin(x); }, one},
    Claim{"cos(x)", {-30, 26}, {}, [](double x, double) { return std::cos(x); }, one},
    Claim{"tanh(x)", {-30, 7}, {}, [](double x, double) { return std::tanh(x); }},
    Claim{"erf(x)", {-30, 3}, {}, [](double x, double) { return std::erf(x); }},
    Claim{"atan2(x, y)", {-20, 20}, {-20, 20}, [](double x, double y) { return std::atan2(x, y); }},
    Claim{"pow(x, y)",
          {-15, 15, false},
          {-10, 3},
          [](double x, double y) { return std::pow(x, y); },
          [](double exact) { return exact * (1 + std::abs(std::log(exact))); }},
};

}  // namespace

TEST_CASE("each approximation keeps the bound that the manual states, with and without fma") {
    Random random(1);
    for (const Claim& claim : claims) {
        const Arrays inputs{{"a", claim.x.sample(random)}, {"b", claim.y.sample(random)}};
        for (const bool has_fma : {true, false}) {
            Context context;
            const Pipeline code = lowered(context, of_each(claim.call), {.has_fma = has_fma});
            const std::vector<Term> all = post_order(code.body);
            CHECK(std::ranges::none_of(all, is_transcendental, &Term::op));
            CHECK((std::ranges::count(all, Op::Fma, &Term::op) > 0) == has_fma);
            const Array out = CompiledPipeline(code)(inputs).at("out");
            double worst = 0;
            for (size_t i = 0; i < out.size(); i++) {
                const double exact =
                    claim.exact(inputs.at("a")[i].real(), inputs.at("b")[i].real());
                const double error = std::abs(out[i].real() - exact);
                if (!(error <= worst * claim.scale(exact))) worst = error / claim.scale(exact);
                if (std::isnan(worst)) break;
            }
            INFO(std::string(claim.call), has_fma ? " with fma" : "");
            CHECK(worst <= 0x1p-21);
        }
    }
}

TEST_CASE("approximations are exact at the points that programs rely on") {
    const auto results = [](std::string_view call, const std::vector<double>& x,
                            const std::vector<double>& y) {
        Context context;
        return interpret(lowered(context, of_each(call)),
                         {{"a", floats_of(x)}, {"b", floats_of(y)}})
            .at("out");
    };
    CHECK(results("exp(x) + log(y)", {0, -88, -1e30}, {1, 1, 1}) == floats_of({1, 0, 0}));
    CHECK(results("pow(x, y)", {0, 0, -1, -1, -1, 7}, {0, 2.2, 3, -4, 1e10, 0}) ==
          floats_of({1, 0, -1, 1, 1, 1}));
    CHECK(results("tanh(x) + erf(y)", {0, 1e30, 0}, {0, 0, -1e30}) == floats_of({0, 1, -1}));
    CHECK(results("atan2(x, y) + sin(x)", {0, 0}, {0, 2}) == floats_of({0, 0}));
}

TEST_CASE("fast maths gives the same bits in the interpreter and as machine code") {
    Context context;
    const Pipeline code =
        lowered(context, of_each("max(x * y - 0.3, y) / 7.0 + pow(x, 2.0) * min(cos(x), exp(y))"));
    for (const char* gone : {"max(", "min(", "pow(", "/ 7"})
        CHECK(to_string(code).find(gone) == std::string::npos);
    const Arrays inputs{{"a", floats_of({0.1, -2, 3, 4.5, 5, 6, 7, 8e3, 9, 10, 11})},
                        {"b", floats_of({3, 1, -4, 1.5, 9, 2, -6, 5, 3, 5.8, 0})}};
    CHECK(CompiledPipeline(code)(inputs) == interpret(code, inputs));
}

TEST_CASE("fast maths leaves a coordinate exact") {
    Context context;
    const Pipeline code = lowered(context, R"(
pipeline p(a: f32[n], table: f32[4]) -> (out: f32[n]) {
    out[i] = table[index(i32(clamp(a[i] / 41.0, 0.0, 3.0)))] / 41.0
})");
    // 41 * (1 / 41) is just under 1.
    const Arrays inputs{{"a", floats_of({41, NAN})}, {"table", floats_of({0, 41, 0, 0})}};
    CHECK(CompiledPipeline(code)(inputs).at("out") == floats_of({1 - 0x1p-24, 0}));
}

TEST_CASE("fast maths lets a sum of floats run in vectors, but no other recurrence") {
    const auto sum_by = [](std::string_view step) {
        return fmt::format(
            "pipeline p(a: f32[n]) -> (out: f32) {{\n    out = 0.5\n"
            "    for r in 0..n {{ out = {} }}\n}}\nschedule {{ out(1): atomic vectorize(r, 4) }}",
            step);
    };
    Context context;
    const Pipeline code = lowered(context, sum_by("a[r] * a[r] + out - 1.0"));
    CHECK(to_string(code).find("out.partial") != std::string::npos);
    const Arrays inputs{{"a", floats_of({1, 2, 3, 4, 5, 6, 7, 8, 9, 10})}};
    CHECK(CompiledPipeline(code)(inputs).at("out")[0].real() == 375.5);
    for (const char* step : {"a[r] - out", "out + out + a[r]", "out * 0.5 + a[r]"})
        CHECK_THROWS_AS(lowered(context, sum_by(step)), Error);
}

TEST_CASE("fast maths leaves a running extreme in the form that LLVM vectorises") {
    Context context;
    const Pipeline code = lowered(context, R"(
pipeline p(a: f32[n], b: f32[n]) -> (out: f32) {
    out = 0.0
    for r in 0..n { out = max(max(out, a[r]), min(b[r], 8.0)) }
})");
    CHECK(to_string(code).find("min(") == std::string::npos);
    CHECK(emit_code(code, Emit::LlvmIr, {"x86_64-linux-gnu", "x86-64-v3"})
              .find("vector.reduce.fmaximum") != std::string::npos);
    const Arrays inputs{{"a", floats_of({1, 7, 3})}, {"b", floats_of({2, 5, 9})}};
    CHECK(CompiledPipeline(code)(inputs).at("out")[0].real() == 8);
}

TEST_CASE("a compiler allows fast maths only when it is told to") {
    for (const bool is_allowed : {false, true}) {
        Program program(of_each("x * x - y"));
        Compiler compiler;
        compiler.set_fast_math(is_allowed);
        compiler.lower(program);
        Kernel kernel(program);
        kernel.input<float>("a", {1})[0] = 1 + 0x1p-12F;
        kernel.input<float>("b", {1})[0] = 1 + 0x1p-11F;
        kernel.run();
        CHECK(kernel.output<float>("out")[0] == (is_allowed ? 0x1p-24F : 0));
    }
}

}  // namespace pleat::test
