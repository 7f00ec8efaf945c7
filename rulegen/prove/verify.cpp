#include "rulegen/prove/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/files.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/array_obligation.h"
#include "rulegen/prove/array_tester.h"
#include "rulegen/prove/declared_calls.h"
#include "rulegen/prove/multiples.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/promises.h"
#include "rulegen/prove/reals.h"
#include "rulegen/prove/statement_obligation.h"
#include "rulegen/prove/statement_tester.h"

namespace pleat {
namespace {

struct Finding {
    Status status;
    std::string detail;

    // As a worker hands it back.
    std::string text() const {
        return fmt::format("{}:{}", status_names[static_cast<size_t>(status)], detail);
    }
    static Finding read(std::string_view text) {
        const size_t colon = text.find(':');
        const auto* name = std::ranges::find(status_names, text.substr(0, colon));
        return {static_cast<Status>(name - status_names.begin()),
                std::string(text.substr(colon + 1))};
    }
};

// One rule at one type.
struct Job {
    size_t rule;
    const RuleInstance* instance;
    Query query;
    std::string script;
    std::optional<Finding> finding = std::nullopt;
};

std::string counterexample_text(const Query& query, const Assignment& values, bool is_lemma) {
    const std::string left = to_string(*evaluate(query.left, values));
    Assignment shown = values;
    const auto fails = shown.extract(replacement_is_undefined(query.left.context()));
    std::string given = to_string(shown);
    std::erase(given, '\'');
    const std::string right =
        fails && fails.mapped().bits != 0 ? "undefined" : to_string(*evaluate(query.right, values));
    const std::string outcome =
        is_lemma ? "the claim is false"
                 : fmt::format("the pattern is {} but the replacement is {}", left, right);
    return given.empty() ? outcome : fmt::format("with {}, {}", given, outcome);
}

// The model of a rule that Z3 has not proved has unknown functions, so it is no counterexample.
// Trials look for a real one.
Finding judge_array_rule(const RuleInstance& instance, const Answer& answer, Solver& solver) {
    const TestOutcome test = test_array_rule(with_constructors_assumed(instance), solver);
    if (!test.counterexample.empty()) return {Status::Refuted, test.counterexample};
    if (is_elementwise(instance)) {
        const bool is_doubted = answer.has_abstract_model || answer.verdict == Verdict::No;
        return {Status::Unknown, is_doubted ? "Z3 doubts it, and no generated array shows why"
                                            : "Z3 reached its limit"};
    }
    if (const std::optional<BrokenPromise> promise = broken_promise(instance, solver))
        return {promise->is_certain ? Status::Refuted : Status::Unknown, promise->text};
    if (test.is_thorough) return {Status::Tested, ""};
    return {Status::Unknown, "it can only be tested, and trials do not reach all its cases"};
}

Finding judge_statement_rule(const Job& job, Solver& solver) {
    const RuleInstance instance = with_constructors_assumed(*job.instance);
    const bool can_run = find_all(instance.replacement, Op::Position).empty();
    if (const std::optional<Query> linear = with_multiples_in_order(job.query)) {
        if (solver.decide(*linear, Effort::Proving).verdict == Verdict::Yes)
            return {Status::Proved, ""};
        // A few trials refute most wrong rules, long before Z3 would give up on a product.
        const std::string found =
            can_run ? test_statement_rule(instance, solver, {.runs = 1500}).counterexample : "";
        if (!found.empty()) return {Status::Refuted, found};
    }
    const Answer answer = solver.decide(job.query, Effort::Proving);
    if (answer.verdict == Verdict::Yes) return {Status::Proved, ""};
    if (!can_run) return {Status::Unknown, "Z3 has no proof, and trials cannot run 'position'"};
    const TestOutcome test = test_statement_rule(instance, solver);
    if (!test.counterexample.empty()) return {Status::Refuted, test.counterexample};
    if (!answer.has_abstract_model && answer.verdict != Verdict::No)
        return {Status::Unknown, "Z3 reached its limit"};
    if (is_only_sketched(*job.instance) && test.is_thorough) return {Status::Tested, ""};
    return {Status::Unknown, "Z3 doubts it, and no generated program shows why"};
}

Finding judge_over_reals(const Job& job) {
    const RealAnswer answer = decide_over_reals(job.query);
    if (answer.verdict == Verdict::Yes) return {Status::Proved, ""};
    return {answer.verdict == Verdict::No ? Status::Refuted : Status::Unknown, answer.detail};
}

Finding decide(const Job& job, bool is_lemma, Solver& solver) {
    if (is_about_effects(*job.instance)) return judge_statement_rule(job, solver);
    const Answer answer = solver.decide(job.query, Effort::Proving);
    if (answer.verdict == Verdict::Yes) return {Status::Proved, ""};
    if (job.instance->is_about_arrays()) return judge_array_rule(*job.instance, answer, solver);
    if (answer.verdict == Verdict::No)
        return {Status::Refuted, counterexample_text(job.query, answer.counterexample, is_lemma)};
    return {Status::Unknown, answer.has_abstract_model
                                 ? "it rests on a function that the prover knows nothing "
                                   "about, or fails only beyond 64 bits"
                                 : "Z3 reached its limit"};
}

// Trials see the rule itself, of which the query may say little.
std::string trials_key(const RuleInstance& instance, const std::string& script) {
    std::string key = fmt::format("trials {}\n{}", trials_version, script);
    for (const Term part : {instance.pattern, instance.replacement, instance.guard}) {
        for (const Term each : post_order(plain(part))) {
            const bool is_named = info(each.op()).has(trait::Named);
            key +=
                fmt::format("{} {} {} {}\n", info(each.op()).enumerator, name_of(each.type()),
                            is_named ? each.name() : std::to_string(each.payload()), each.hash());
        }
    }
    return key;
}

// `u8`, or with more types `u8.U.u16`.
std::string file_name_of(const RuleInstance& instance) {
    std::string name = instance.typing();
    std::erase(name, ' ');
    std::ranges::replace_if(
        name, [](char c) { return c == ',' || c == '='; }, '.');
    return name;
}

class Prover {
public:
    explicit Prover(const VerifyOptions& options) : options_(options) {}

    void add(const RulesetText& ruleset) {
        const FloatModel floats = ruleset.options.floats;
        for (const Rule& rule : ruleset.rules) {
            Case& added = cases_.emplace_back(Case{&rule, floats, jobs_.size(), jobs_.size()});
            for (const RuleInstance& instance : rule.instances) {
                const Query query = obligation(instance);
                std::string script = floats == FloatModel::Reals ? smt_lib_over_reals(query)
                                                                 : writer_.smt_lib(query);
                if (!options_.dump_folder.empty()) {
                    write_file(
                        options_.dump_folder / fmt::format("{}.{}.{}.smt2", ruleset.name, rule.name,
                                                           file_name_of(instance)),
                        script);
                }
                if (options_.cache.holds(script)) continue;
                if (options_.cache.holds(trials_key(instance, script))) {
                    added.was_tested = true;
                } else {
                    jobs_.push_back({cases_.size() - 1, &instance, query, std::move(script)});
                }
            }
            added.jobs_end = jobs_.size();
        }
    }

    std::vector<RuleVerdict> run() {
        // Every child starts from this unused solver, so a verdict does not depend on the other
        // rules.
        Solver solver;
        const auto work = [&](size_t number) {
            const Case& owner = cases_[jobs_[number].rule];
            // The first type at fault is the one reported, so later ones need not be tried.
            const bool is_refuted = std::ranges::any_of(jobs_of(owner), [](const Job& each) {
                return each.finding && each.finding->status == Status::Refuted;
            });
            if (is_refuted) return Finding{Status::Unknown, ""}.text();
            if (owner.floats == FloatModel::Reals) return judge_over_reals(jobs_[number]).text();
            return decide(jobs_[number], owner.rule->is_lemma, solver).text();
        };
        size_t finished = 0;
        report_settled(finished);
        run_isolated(jobs_.size(), options_.limits, work,
                     [&](size_t number, const std::optional<std::string>& result) {
                         record(jobs_[number], result);
                         report_settled(++finished);
                     });
        return verdicts_;
    }

private:
    struct Case {
        const Rule* rule;
        FloatModel floats;
        size_t jobs_begin;
        size_t jobs_end;
        bool was_tested = false;  // At some type, in an earlier run.
    };

    std::span<const Job> jobs_of(const Case& each) const {
        return std::span(jobs_).subspan(each.jobs_begin, each.jobs_end - each.jobs_begin);
    }

    void record(Job& job, const std::optional<std::string>& result) const {
        job.finding =
            result ? Finding::read(*result)
                   : Finding{Status::Unknown, fmt::format("the prover was stopped; it may use {} s",
                                                          options_.limits.cpu_seconds)};
        if (job.finding->status == Status::Proved) options_.cache.add(job.script);
        if (job.finding->status == Status::Tested)
            options_.cache.add(trials_key(*job.instance, job.script));
    }

    // Empty while a job of the rule, or of a lemma that it uses, has not ended.
    std::optional<RuleVerdict> verdict_on(const Case& subject) const {
        RuleVerdict verdict{subject.rule, subject.was_tested ? Status::Tested : Status::Proved, "",
                            subject.floats};
        for (const Job& job : jobs_of(subject)) {
            if (!job.finding) return std::nullopt;
            if (job.finding->status <= verdict.status) continue;
            verdict.status = job.finding->status;
            if (verdict.status != Status::Tested)
                verdict.detail =
                    fmt::format("at {}, {}", job.instance->typing(), job.finding->detail);
        }
        for (const std::string& name : subject.rule->lemmas) {
            for (const Case& other : cases_) {
                if (!other.rule->is_lemma || other.rule->name != name) continue;
                const std::optional<RuleVerdict> lemma = verdict_on(other);
                if (!lemma) return std::nullopt;
                const bool applies = other.floats <= subject.floats;
                if ((applies && lemma->status == Status::Proved) ||
                    verdict.status >= Status::Unknown)
                    continue;
                verdict.status = Status::Unknown;
                verdict.detail = fmt::format("it uses the lemma '{}', which is {}", name,
                                             applies ? "not proved" : "only about the reals");
            }
        }
        return verdict;
    }

    void report_settled(size_t finished) {
        while (verdicts_.size() < cases_.size()) {
            const std::optional<RuleVerdict> verdict = verdict_on(cases_[verdicts_.size()]);
            if (!verdict) break;
            verdicts_.push_back(*verdict);
            if (options_.report) options_.report(*verdict);
        }
        if (options_.progress) options_.progress(finished, jobs_.size());
    }

    const VerifyOptions& options_;
    Solver writer_;
    std::vector<Case> cases_;
    std::vector<Job> jobs_;
    std::vector<RuleVerdict> verdicts_;
};

}  // namespace

std::vector<RuleVerdict> verify(const RuleBook& book, const VerifyOptions& options) {
    Prover prover(options);
    for (const RulesetText& ruleset : book.rulesets) prover.add(ruleset);
    return prover.run();
}

}  // namespace pleat
