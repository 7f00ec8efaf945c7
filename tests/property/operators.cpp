// The evaluator, the Z3 encoding and the machine code give each operator one meaning: on all 8-bit
// inputs, and on the edges of wider types.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "backend/backend.h"
#include "core/elaborate/program.h"
#include "core/logic/counterexample.h"
#include "core/logic/encoder.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"
#include "passes/passes.h"

namespace pleat::test {
namespace {

std::vector<Scalar> inputs_for(Elem elem) {
    if (bit_width(elem) != 8) return edge_values(elem);
    std::vector<Scalar> all(256);
    for (int i = 0; i < 256; i++) all[i] = Scalar::wrapped(elem, i);
    return all;
}

std::vector<Term> every_operation(Term a, Term b) {
    std::vector<Term> terms;
    for (const OpInfo& row : op_table) {
        if (!is_arithmetic(row.op) || !row.operands.has(a.elem()) || row.has(trait::NotArrays))
            continue;
        terms.push_back(make(row.op, Terms(std::array{a, b, a}).first(row.arity)));
    }
    for (const auto& [real, bits] : {std::pair{Elem::F32, Elem::U32}, {Elem::F64, Elem::U64}}) {
        if (a.elem() == real) terms.push_back(a.context().make(Op::ToBits, bits, {a}));
        if (a.elem() == bits) terms.push_back(a.context().make(Op::FromBits, real, {a}));
    }
    for (const Elem to : scalars.members()) {
        if (to != a.elem()) terms.push_back(cast(to, a));
    }
    return terms;
}

std::optional<Scalar> value_of(Term operation, Scalar a, Scalar b) {
    return compute(operation.op(), operation.elem(),
                   std::span<const Scalar>(std::array{a, b, a}).first(operation.arity()));
}

void check_machine_code(Elem elem, const std::string& schedule) {
    Context context;
    std::vector<Term> operations =
        every_operation(context.variable("a", elem), context.variable("b", elem));
    // Such a cast can overflow, which stops the pipeline.
    std::erase_if(operations,
                  [&](Term each) { return elem == Elem::U64 && each.elem() == Elem::Index; });
    std::string types;
    std::string values;
    for (const Term each : operations) {
        types += fmt::format("{}{}", types.empty() ? "" : ", ", name_of(each.elem()));
        values += (values.empty() ? "" : ", ") + expression_text(each);
    }
    const std::string text = fmt::format(
        "pipeline all(xs: {}[n]) -> (out: ({})[n, n]) {{\n out[i, j] = let a = xs[i] in let b = "
        "xs[j] in ({})\n}}\nschedule {{ {} }}",
        name_of(elem), types, values, schedule);
    Compilation compilation(parse_pipeline(context, make_source("operators", text)));
    run_passes(compilation, standard_passes());
    const std::vector<Scalar> inputs = inputs_for(elem);
    Array xs(elem, {std::ssize(inputs)});
    for (size_t i = 0; i < inputs.size(); i++) xs.set(i, inputs[i]);
    const Arrays outputs = CompiledPipeline(compilation.pipeline)({{"xs", xs}});
    for (size_t part = 0; part < operations.size(); part++) {
        const Array& actual = outputs.at(fmt::format("out.{}", part));
        size_t wrong = 0;
        for (size_t i = 0; i < actual.size(); i++)
            wrong += actual[i] != value_of(operations[part], inputs[i / inputs.size()],
                                           inputs[i % inputs.size()]);
        CHECK_MESSAGE(wrong == 0, to_string(operations[part]), " ", schedule);
    }
}

// Z3 evaluates the encoding under a model that fixes the operands.
size_t wrong_by_model(Encoder& encoder, Term operation, Term a, Term b) {
    const z3::expr encoded = encoder.encode(operation);
    z3::func_decl first = encoder.encode(a).decl();
    z3::func_decl second = encoder.encode(b).decl();
    size_t wrong = 0;
    for (const Scalar x : inputs_for(a.elem())) {
        for (const Scalar y : operation.arity() == 1 ? std::vector{x} : inputs_for(a.elem())) {
            z3::model model(encoded.ctx());
            std::array values{encoder.constant(x), encoder.constant(y)};
            model.add_const_interp(first, values[0]);
            model.add_const_interp(second, values[1]);
            const std::optional<Scalar> expected = value_of(operation, x, y);
            wrong +=
                expected && !model.eval(encoded == encoder.constant(*expected), true).is_true();
        }
    }
    return wrong;
}

// As integers an operator is defined by constraints. They must allow the right value and no other.
void check_as_integers(z3::context& z3, Term operation, Term a, Term b) {
    Encoder encoder(z3, SizedAs::Integers);
    const z3::expr encoded = encoder.encode(operation);
    z3::expr_vector variables(z3);
    variables.push_back(encoder.encode(a));
    variables.push_back(encoder.encode(b));
    z3::solver solver(z3, z3::solver::simple());
    const std::vector<Scalar> edges = edge_values(a.elem());
    for (size_t i = 0; i < edges.size() * edges.size();
         i += operation.arity() == 1 ? edges.size() : 7) {
        const std::optional<Scalar> expected =
            value_of(operation, edges[i / edges.size()], edges[i % edges.size()]);
        if (!expected) continue;
        z3::expr_vector values(z3);
        values.push_back(encoder.constant(edges[i / edges.size()]));
        values.push_back(encoder.constant(edges[i % edges.size()]));
        for (const bool is_right : {true, false}) {
            solver.push();
            solver.add((z3::mk_and(encoder.definitions()) &&
                        (encoded == encoder.constant(*expected)) == z3.bool_val(is_right))
                           .substitute(variables, values));
            CHECK_MESSAGE(solver.check() == (is_right ? z3::sat : z3::unsat), to_string(operation),
                          " at ", values[0].to_string(), ", ", values[1].to_string());
            solver.pop();
        }
    }
}

}  // namespace

TEST_CASE("machine code agrees with the evaluator") {
    for (const Elem elem : scalars.members()) {
        check_machine_code(elem, "");
        check_machine_code(elem, "out: vectorize(j, 8)");
    }
}

TEST_CASE("the Z3 encoding agrees with the evaluator") {
    for (const Elem elem : scalars.members()) {
        Context context;
        z3::context z3;
        const Term a = context.variable("a", elem);
        const Term b = context.variable("b", elem);
        for (const Term operation : every_operation(a, b)) {
            // These are unknown functions to the prover.
            if (is_transcendental(operation.op()) ||
                (elem == Elem::Index && floats.has(operation.elem())))
                continue;
            const bool is_bitwise =
                info(operation.op()).operands == sized_ints && !operation.is(Op::MulHigh);
            if (integers.has(elem) && !floats.has(operation.elem()) && !is_bitwise)
                check_as_integers(z3, operation, a, b);
            Encoder encoder(z3, SizedAs::BitVectors);
            if (elem != Elem::Index)
                CHECK_MESSAGE(wrong_by_model(encoder, operation, a, b) == 0, to_string(operation));
        }
    }
}

}  // namespace pleat::test
