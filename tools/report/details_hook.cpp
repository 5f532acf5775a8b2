#include "tools/report/details_hook.hpp"

#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>

#include "tools/report/path_data.hpp"

namespace tracebraid::tools {
namespace {

class DetailTables {
 public:
  explicit DetailTables(const Setup& setup) : details_{setup}, kept_{&details_.keep()} {}

  void finish(Results& results) const {
    auto subjects =
        results.table("finding_subjects", local<std::string>("finding"), kernel::host_column(),
                      local<std::optional<std::int64_t>>("tid"), local<Time>("begin_ns"), local<Time>("end_ns"));
    for (const auto& [finding, subject] : kept_->findings)
      subjects.add(finding, subject.host, subject.tid, subject.range.begin, subject.range.end);

    auto pictures = results.table("path_pictures", kernel::host_column(), kernel::tid_column(), local<Time>("begin_ns"),
                                  local<Time>("length_ns"), local<std::string>("picture"));
    for (const auto& [question, path] : kept_->paths) {
      if (path.steps.empty()) continue;
      pictures.add(question.thread->machine->host, question.thread->tid, question.range.begin,
                   question.range.end - question.range.begin, path_picture(path));
    }
  }

 private:
  kernel::FindingDetails details_;
  const kernel::FindingDetails::Kept* kept_;
};

}  // namespace

void add_details_hook(Registry& registry) {
  registry.add_mergeable<DetailTables>("finding_details", "What the findings are about, and the pictures of the paths");
}

}  // namespace tracebraid::tools
