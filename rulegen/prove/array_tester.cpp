#include "rulegen/prove/array_tester.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/elaborate/elaborate.h"
#include "core/interpret/array_evaluator.h"
#include "core/logic/counterexample.h"
#include "core/syntax/print.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr int trials = 3000;
constexpr int enough_trials = 100;
constexpr int64_t most_elements = 2000;

std::string on_one_line(const Array& array) {
    std::string text = array.shape().empty() ? to_string(array[0]) : to_string(array);
    std::erase(text, '\n');
    return text;
}

class Trial : public Memory {
public:
    Trial(const RuleInstance& instance, const Thresholds& thresholds, uint64_t seed)
        : instance_(instance),
          context_(instance.pattern.context()),
          random_(seed),
          usual_size_(below(16) == 0 ? thresholds.sizes[below(std::ssize(thresholds.sizes))]
                                     : below(4)),
          has_extremes_(below(4) == 0) {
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
            const auto [value, array] = arrays_.evaluate(plain(filled(term)))[0];
            return array ? *array : Array(value);
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    const std::string& choices() const { return choices_; }

private:
    int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
    Scalar scalar(Elem elem) {
        if (has_extremes_ && elem != Elem::Index && below(2) == 0) {
            const std::vector<Scalar> edges = edge_values(elem);
            return edges[below(std::ssize(edges))];
        }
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
        Term total = context_.constant(scalar(Elem::I32));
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
                                       : context_.constant(scalar(variable.elem()));
            return describe(variable, expression_text(chosen_.at(variable)));
        }
        // Only a row tells the evaluator the sizes of an array of rows, so there is always one.
        std::vector<int64_t> shape(rank_of(variable));
        int64_t elements = 1;
        for (int64_t& size : shape) {
            const bool is_usual = below(3) != 0 && elements * usual_size_ <= most_elements;
            elements *= size =
                std::max<int64_t>(is_usual ? usual_size_ : below(5), shape.size() > 1 ? 1 : 0);
        }
        const auto array = std::make_shared<Array>(variable.elem(), shape);
        for (size_t i = 0; i < array->size(); i++) array->set(i, scalar(variable.elem()));
        arrays_.bind(variable, {{}, array});
        describe(variable, on_one_line(*array));
    }

    const RuleInstance& instance_;
    Context& context_;
    std::mt19937_64 random_;
    int64_t usual_size_;  // Most sizes and many scalars are this, so that they often agree.
    bool has_extremes_;
    Evaluator scalars_{*this};
    ArrayEvaluator arrays_{scalars_, nullptr};
    TermSet parameters_;
    TermMap<Values> in_scope_;
    TermMap<Term> chosen_;
    std::string choices_;
};

}  // namespace

TestOutcome test_array_rule(const RuleInstance& instance) {
    const Thresholds thresholds(instance);
    int passed = 0;
    for (int seed = 0; seed < trials; seed++) {
        Trial trial(instance, thresholds, seed);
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
    return {"", passed >= enough_trials && thresholds.are_in_reach};
}

}  // namespace pleat
