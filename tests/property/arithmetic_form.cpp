// What the prover reads as integer arithmetic, against the evaluator.
#include "core/logic/arithmetic_form.h"

#include <doctest/doctest.h>

#include "core/logic/counterexample.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// Whether some power of two, or 0, makes the restated query fail where the query does.
bool keeps_counterexample(const Query& restated, Scalar a, Scalar b) {
    for (int place = 0; place <= bit_width(a.elem); place++) {
        Assignment values;
        for (const Term each : restated.variables()) {
            const Wide value = each.name().starts_with("power")
                                   ? Wide{1} << place
                                   : (each.name().front() == 'a' ? a : b).integer();
            values[each] = Scalar::wrapped(each.elem(), value);
        }
        if (is_counterexample(restated, values)) return true;
    }
    return false;
}

TEST_CASE("the arithmetic form of a query loses no counterexample") {
    Context context;
    const Term a = context.variable("a", Elem::U8);
    const Term b = context.variable("b", Elem::U8);
    const auto as_signed = [&](Op op) {
        return cast(Elem::U8, make(op, {cast(Elem::I8, a), cast(Elem::I8, b)}));
    };
    // With a signed quotient beside them, the others are restated over signed words too.
    const Term quotient = as_signed(Op::TDiv);
    for (const Term word :
         {make(Op::Shl, {a, b}), make(Op::Shr, {a, b}), as_signed(Op::Shl), as_signed(Op::Shr),
          quotient + a * b, quotient + a / b, quotient + min(a, b), select(a < b, quotient, a),
          quotient + make(Op::MulHigh, {a, b}),
          quotient + cast(Elem::U8, cast(Elem::U16, a) / 3)}) {
        int lost = 0;
        for (const Scalar x : edge_values(Elem::U8)) {
            for (const Scalar y : edge_values(Elem::U8)) {
                const Term value = context.constant(evaluate(word, {{a, x}, {b, y}}).value());
                const Query query{context.truth(true), eq(word, value), context.truth(false)};
                lost += keeps_counterexample(in_arithmetic_form(query), x, y) ? 0 : 1;
            }
        }
        CHECK(lost == 0);
    }
}

}  // namespace
}  // namespace pleat
