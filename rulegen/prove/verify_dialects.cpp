#include "rulegen/prove/verify_dialects.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/files.h"
#include "rulegen/prove/refinement.h"

namespace pleat {
namespace {

constexpr std::string_view proved = "proved";
constexpr std::string_view skipped = "skipped";
constexpr std::string_view refuted = "refuted: ";

class DialectProver {
public:
    DialectProver(const VerifyOptions& options,
                  const std::function<void(const RuleVerdict&)>& report)
        : options_(options), report_(report) {}

    void add(const DialectRuleset& ruleset) {
        for (const DialectRule& rule : ruleset.rules) {
            for (const DialectInstance& instance : rule.instances) {
                for (RefinementQuery& each : refinement_queries(*ruleset.dialect, instance))
                    add({cases_.size(), &instance, std::move(each)},
                        ruleset.name + "." + rule.heading.name);
            }
            cases_.push_back({{&rule.heading, Status::Proved, ""}, jobs_.size()});
        }
    }

    void run() {
        // Every child starts from this unused solver, so a verdict does not depend on the other
        // rules.
        Solver solver;
        size_t finished = 0;
        report_settled();
        run_isolated(
            jobs_.size(), options_.limits,
            [&](size_t number) { return decide(jobs_[number], solver); },
            [&](size_t number, const std::optional<std::string>& result) {
                record(number,
                       result.value_or(fmt::format("the prover was stopped; it may use {} s",
                                                   options_.limits.cpu_seconds)));
                if (options_.progress) options_.progress(++finished, jobs_.size());
                report_settled();
            });
    }

private:
    struct Job {
        size_t rule;
        const DialectInstance* instance;
        RefinementQuery question;
        std::string script = {};
        bool is_done = false;
    };
    struct Case {
        RuleVerdict verdict;
        size_t jobs_end;
        size_t job_at_fault = SIZE_MAX;
    };

    void add(Job job, const std::string& name) {
        job.script = writer_.smt_lib(job.question.query);
        if (!options_.dump_folder.empty()) {
            std::string file =
                fmt::format("{}.{}.{}.smt2", name, job.instance->types, job.question.aspect);
            std::ranges::replace(file, ' ', '_');
            write_file(options_.dump_folder / file, job.script);
        }
        if (!options_.cache.holds(job.script)) jobs_.push_back(std::move(job));
    }

    // A rule that has failed at one type is not tried at the wider ones, which are slower.
    std::string decide(const Job& job, Solver& solver) const {
        const Case& so_far = cases_[job.rule];
        if (so_far.verdict.status == Status::Refuted ||
            (so_far.verdict.status == Status::Unknown &&
             jobs_[so_far.job_at_fault].instance != job.instance))
            return std::string(skipped);
        const Answer answer = solver.decide(job.question.query, Effort::Proving);
        if (answer.verdict == Verdict::Yes) return std::string(proved);
        if (answer.verdict == Verdict::No)
            return std::string(refuted) + job.question.explain(answer.counterexample);
        return answer.has_abstract_model
                   ? "it rests on a function that the prover knows nothing about"
                   : "Z3 reached its limit";
    }

    void record(size_t number, std::string_view result) {
        Job& job = jobs_[number];
        job.is_done = true;
        if (result == proved) options_.cache.add(job.script);
        if (result == proved || result == skipped) return;
        const Status status = result.starts_with(refuted) ? Status::Refuted : Status::Unknown;
        Case& rule = cases_[job.rule];
        if (status < rule.verdict.status ||
            (status == rule.verdict.status && number > rule.job_at_fault))
            return;
        if (status == Status::Refuted) result.remove_prefix(refuted.size());
        rule.job_at_fault = number;
        rule.verdict.status = status;
        rule.verdict.detail = fmt::format("at {}, {}", job.instance->types, result);
    }

    void report_settled() {
        while (first_open_ < jobs_.size() && jobs_[first_open_].is_done) first_open_++;
        for (; reported_ < cases_.size() && cases_[reported_].jobs_end <= first_open_; reported_++)
            report_(cases_[reported_].verdict);
    }

    const VerifyOptions& options_;
    const std::function<void(const RuleVerdict&)>& report_;
    Solver writer_;
    std::vector<Case> cases_;
    std::vector<Job> jobs_;
    size_t first_open_ = 0;
    size_t reported_ = 0;
};

}  // namespace

void verify_dialects(const DialectBook& book, const VerifyOptions& options,
                     const std::function<void(const RuleVerdict&)>& report) {
    if (book.dialects.empty()) return;
    std::vector<DialectRuleset> claims;
    for (const auto& dialect : book.dialects) {
        if (!dialect->is_built_in) claims.push_back(commutativity_claims(*dialect));
    }
    DialectProver prover(options, report);
    for (const DialectRuleset& each : claims) prover.add(each);
    for (const DialectRuleset& each : book.rulesets) prover.add(each);
    prover.run();
}

}  // namespace pleat
