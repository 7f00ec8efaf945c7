#include "rulegen/array_tester.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "core/interpret/array_evaluator.h"
#include "core/syntax/elaborate.h"
#include "core/syntax/print.h"
#include "rulegen/obligation.h"

namespace pleat {
namespace {

constexpr int trials = 3000;
constexpr int enough_trials = 100;

std::string on_one_line(const Array& array) {
    std::string text = array.shape().empty() ? to_string(array[0]) : to_string(array);
    std::erase(text, '\n');
    return text;
}

class Trial : public Memory {
public:
    Trial(const RuleInstance& instance, uint64_t seed)
        : instance_(instance),
          context_(instance.pattern.context()),
          random_(seed),
          usual_size_(below(4)) {
        for (const Term each : post_order(instance.pattern)) {
            if (each.is(Op::Lambda)) note_parameters(each);
        }
        for (const Term each : post_order(instance.pattern)) {
            if (takes_function(each.op()) && each[0].is(Op::Var)) choose_function(each);
        }
        for (const Term each : find_all(instance.pattern, Op::Var)) {
            if (!chosen_.contains(each) && !parameters_.contains(each)) choose_value(each);
        }
    }

    Scalar read(Term /*array*/, const Point& /*point*/, size_t /*part*/) override {
        throw std::logic_error("a rule holds no read");
    }
    Scalar load(Term array, int64_t /*position*/) override { return read(array, {}, 0); }

    bool passes_guard() {
        const Term guard = transform(filled(instance_.guard), nullptr, [&](Term each) {
            if (each.is(Op::Uses)) return context_.truth(uses(each[0], each[1]));
            return each.is(Op::Pure) ? context_.truth(true) : each;
        });
        return value_of(guard) == Array(Scalar::truth(true));
    }

    // Empty if the evaluation fails.
    std::optional<Array> value_of(Term term) {
        try {
            const auto [scalar, array] = arrays_.evaluate(plain(filled(term)))[0];
            return array ? *array : Array(scalar);
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    const std::string& choices() const { return choices_; }

private:
    static bool takes_function(Op op) {
        return op == Op::Apply || (op >= Op::Map && op <= Op::Hist && op != Op::Scatter);
    }
    int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
    Scalar small(Elem elem) {
        return *convert(
            {Elem::Index,
             elem == Elem::Bool ? below(2) : (below(3) == 0 ? usual_size_ : below(6) - 1)},
            elem);
    }

    // This captures parameters on purpose: a variable inside a function may mention them.
    Term filled(Term term) const {
        return transform(term, Op::Var, [&](Term variable) {
            return chosen_.contains(variable) ? chosen_.at(variable) : variable;
        });
    }

    void note_parameters(Term lambda) {
        parameters_.insert(lambda[0].operands().begin(), lambda[0].operands().end());
        for (const Term variable : find_all(lambda[1], Op::Var)) {
            for (const Term parameter : lambda[0].operands())
                in_scope_[variable].push_back(parameter);
        }
    }

    void describe(Term variable, const std::string& text) {
        choices_ += fmt::format("{}{} = {}", choices_.empty() ? "" : ", ", variable.name(), text);
    }

    // A small mix of the scalars.
    Term formula(Elem elem, Terms arguments) {
        Term total = context_.constant(small(Elem::I32));
        for (const Term each : arguments) {
            if (rank_of(each) == 0) total = total + cast(Elem::I32, each) * (1 + below(3));
        }
        return elem == Elem::Bool ? eq(total % 2, 0) : cast(elem, total);
    }

    void choose_function(Term use) {
        if (chosen_.contains(use[0])) return;
        const bool combines = use[1].is(Op::List);
        Values parameters;
        for (const Term each :
             combines ? Values{use[0], use[0]} : values_of(use.operands().subspan(1)))
            parameters.push_back(
                context_.variable(fmt::format("x{}", parameters.size()), each.elem()));
        const Term function =
            Function{parameters, {{}, {formula(use[0].elem(), parameters)}}}.term(context_);
        describe(use[0], to_string(chosen_[use[0]] = function));
    }

    void choose_value(Term variable) {
        if (rank_of(variable) == 0) {
            const bool varies =
                in_scope_.contains(variable) && !is_constant_name(variable.name()) && below(2) == 0;
            chosen_[variable] = varies ? formula(variable.elem(), in_scope_.at(variable))
                                       : context_.constant(small(variable.elem()));
            return describe(variable, expression_text(chosen_.at(variable)));
        }
        // Only a row tells the evaluator the sizes of an array of rows, so there is always one.
        std::vector<int64_t> shape(rank_of(variable));
        for (int64_t& size : shape)
            size =
                std::max<int64_t>(below(3) == 0 ? below(5) : usual_size_, shape.size() > 1 ? 1 : 0);
        const auto array = std::make_shared<Array>(variable.elem(), shape);
        for (size_t i = 0; i < array->size(); i++) array->set(i, small(variable.elem()));
        arrays_.bind(variable, {{}, array});
        describe(variable, on_one_line(*array));
    }

    const RuleInstance& instance_;
    Context& context_;
    std::mt19937_64 random_;
    int64_t usual_size_;  // Most sizes and many scalars are this, so that they often agree.
    Evaluator scalars_{*this};
    ArrayEvaluator arrays_{scalars_, nullptr};
    TermSet parameters_;
    TermMap<Values> in_scope_;
    TermMap<Term> chosen_;
    std::string choices_;
};

}  // namespace

StatementTest test_array_rule(const RuleInstance& instance) {
    int passed = 0;
    for (int seed = 0; seed < trials; seed++) {
        Trial trial(instance, seed);
        const std::optional<Array> before =
            trial.passes_guard() ? trial.value_of(instance.pattern) : std::nullopt;
        if (!before) continue;
        passed++;
        if (const std::optional<Array> after = trial.value_of(instance.replacement);
            after != before) {
            return {fmt::format("with {}, the pattern is {} but the replacement {}",
                                trial.choices(), on_one_line(*before),
                                after ? "is " + on_one_line(*after) : "has no value"),
                    true};
        }
    }
    return {"", passed >= enough_trials};
}

}  // namespace pleat
