#include "rulegen/prove/array_tester.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>

#include "core/elaborate/elaborate.h"
#include "core/interpret/array_evaluator.h"
#include "core/syntax/print.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr int trials = 3000;
constexpr int enough_trials = 100;
constexpr int64_t most_elements = 2000;
constexpr int trials_per_large_size = 8;
constexpr int64_t largest_free_size = 64;

std::string on_one_line(const Array& array) {
    std::string text = array.shape().empty() ? to_string(array[0]) : to_string(array);
    std::erase(text, '\n');
    if (array.size() > largest_free_size)
        text = fmt::format("{} ... {} elements in all]", text.substr(0, text.find(' ', 40)),
                           array.size());
    return text;
}

// Whether a scalar of the rule may be the size of an array.
bool makes_arrays(const RuleInstance& instance) {
    const auto makes = [](Term each) {
        return each.is(Op::Iota) || each.is(Op::Replicate) || each.is(Op::Hist);
    };
    return std::ranges::any_of(post_order(instance.pattern), makes) ||
           std::ranges::any_of(post_order(instance.replacement), makes);
}

bool has_rows(const RuleInstance& instance) {
    const auto is_matrix = [](Term each) { return rank_of(each) > 1; };
    return std::ranges::any_of(post_order(instance.pattern), is_matrix) ||
           std::ranges::any_of(post_order(instance.replacement), is_matrix);
}

// An `index` is a mathematical integer, and only the evaluator's is not.
struct Overflow : std::exception {};

class Trial : public Memory {
public:
    Trial(const RuleInstance& instance, const Thresholds& thresholds, uint64_t seed,
          std::optional<int64_t> large_size)
        : instance_(instance),
          thresholds_(thresholds),
          context_(instance.pattern.context()),
          random_(seed),
          usual_size_(below(12) == 0 ? any_of(thresholds.small_sizes) : below(4)),
          large_size_(large_size),
          has_extremes_(below(3) == 0),
          is_uniform_(below(large_size ? 2 : 16) == 0) {
        for (const Term each : post_order(instance.pattern)) {
            if (each.is(Op::Lambda)) note_parameters(each);
        }
        for (const Term each : post_order(instance.pattern)) {
            if (takes_function(each.op()) && function_of(each).is(Op::Var)) choose_function(each);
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
            if (each.is(Op::Uses))
                return context_.truth(uses(Uses::of(each).subject, Uses::of(each).variable));
            return each.is(Op::Pure) ? context_.truth(true) : each;
        });
        return value_of(guard) == Array(Scalar::truth(true));
    }

    // Empty if the evaluation fails.
    std::optional<Array> value_of(Term term) {
        try {
            const auto [value, array] = arrays_.evaluate(plain(filled(term))).front();
            return array ? *array : Array(value);
        } catch (const Error& error) {
            if (error.diagnostics().front().message.starts_with("an index overflows"))
                throw Overflow();
            return std::nullopt;
        }
    }

    const std::string& choices() const { return choices_; }

private:
    int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
    template <typename T>
    T any_of(const std::vector<T>& all) {
        return all[below(std::ssize(all))];
    }
    static Term function_of(Term operation) { return operation.operands().front(); }

    // Two large sizes would multiply.
    bool takes_large_size() {
        if (!large_size_ || (has_large_size_ && has_rows_ && makes_arrays_) || below(4) == 0)
            return false;
        return has_large_size_ = true;
    }

    Scalar scalar_variable(Elem elem) {
        if (elem == Elem::Index && takes_large_size()) return {elem, *large_size_};
        const Scalar value = scalar(elem);
        const bool may_be_size = elem == Elem::Index && makes_arrays_;
        return may_be_size && value.bits > largest_free_size ? Scalar{elem, usual_size_} : value;
    }

    Scalar scalar(Elem elem) {
        if (has_extremes_ && below(2) == 0) {
            if (!extremes_.contains(elem)) extremes_[elem] = thresholds_.values_of(elem);
            return any_of(extremes_.at(elem));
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
        const auto [parameters, body] = Lambda::of(lambda);
        parameters_.insert(parameters.begin(), parameters.end());
        for (const Term variable : find_all(body, Op::Var)) {
            for (const Term parameter : parameters) in_scope_[variable].push_back(parameter);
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
        const Term name = function_of(use);
        if (chosen_.contains(name)) return;
        const bool combines = !use.is(Op::Map) && !use.is(Op::Filter);
        Values parameters;
        for (const Term each : combines ? Values{name, name} : values_of(use.operands().subspan(1)))
            parameters.push_back(
                context_.variable(fmt::format("x{}", parameters.size()), each.elem()));
        const Term function =
            Function{parameters, {{}, {formula(name.elem(), parameters)}}}.term(context_);
        describe(name, to_string(chosen_[name] = function));
    }

    void choose_value(Term variable) {
        if (rank_of(variable) == 0) {
            const bool varies =
                in_scope_.contains(variable) && !is_constant_name(variable.name()) && below(2) == 0;
            chosen_[variable] = varies ? formula(variable.elem(), in_scope_.at(variable))
                                       : context_.constant(scalar_variable(variable.elem()));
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
        if (takes_large_size()) {
            for (int64_t& size : shape) size = std::min<int64_t>(size, 2);
            shape[below(3) == 0 ? shape.size() - 1 : 0] = *large_size_;
        }
        const auto array = std::make_shared<Array>(variable.elem(), shape);
        for (size_t i = 0; i < array->size(); i++)
            array->set(i, is_uniform_ && i > 0 ? (*array)[0] : scalar(variable.elem()));
        arrays_.bind(variable, {{}, array});
        describe(variable, on_one_line(*array));
    }

    const RuleInstance& instance_;
    const Thresholds& thresholds_;
    Context& context_;
    std::mt19937_64 random_;
    int64_t usual_size_;  // Most sizes and many scalars are this, so that they often agree.
    std::optional<int64_t> large_size_;
    bool has_extremes_;
    bool is_uniform_;  // All elements of an array are then the same, so that their sum grows.
    bool has_large_size_ = false;
    bool has_rows_ = has_rows(instance_);
    bool makes_arrays_ = makes_arrays(instance_);
    std::map<Elem, std::vector<Scalar>> extremes_;
    Evaluator scalars_{*this};
    ArrayEvaluator arrays_{scalars_, nullptr};
    TermSet parameters_;
    TermMap<Values> in_scope_;
    TermMap<Term> chosen_;
    std::string choices_;
};

}  // namespace

TestOutcome test_array_rule(const RuleInstance& instance, Solver& solver) {
    const Thresholds thresholds(instance, solver);
    std::vector<std::optional<int64_t>> sizes(trials);
    for (const int64_t size : thresholds.large_sizes)
        sizes.insert(sizes.end(), trials_per_large_size, size);
    int passed = 0;
    for (size_t seed = 0; seed < sizes.size(); seed++) {
        Trial trial(instance, thresholds, seed, sizes[seed]);
        try {
            const std::optional<Array> before =
                trial.passes_guard() ? trial.value_of(instance.pattern) : std::nullopt;
            if (!before) continue;
            if (const std::optional<Array> after = trial.value_of(instance.replacement);
                after != before) {
                return {fmt::format("with {}, the pattern is {} but the replacement {}",
                                    trial.choices(), on_one_line(*before),
                                    after ? "is " + on_one_line(*after) : "has no value"),
                        true};
            }
            passed++;
        } catch (const Overflow&) {
            continue;
        }
    }
    return {"", passed >= enough_trials && thresholds.are_in_reach};
}

}  // namespace pleat
