/* Words a model's figures, and puts them into the JSON report. */
#include "cli/model_report.h"

#include "cli/console.h"
#include "io/array/message.h"
#include "run/ranks/messages.h"

gs_text gs_figures_text(const gs_model *model, int64_t epoch) {
  static const char *const labels[GS_FIGURES] = {"loss", "recall@10", "NDCG@10", "RMSE"};
  gs_text text = {""};
  for (gs_figure f = 0; f < GS_FIGURES; f++)
    if (model->figures[f])
      GS_APPEND(text.text, f == GS_LOSS ? "%s%s %.7g" : "%s%s %.4f", text.text[0] ? ", " : "",
                labels[f], model->figures[f][epoch - 1]);
  return text;
}

gs_text gs_factors_text(const int64_t rows[GS_SIDES], int64_t dim) {
  const gs_dataset datasets[] = {{"users", GSYRK_F32, 2, {rows[GS_USERS], dim}},
                                 {"items", GSYRK_F32, 2, {rows[GS_ITEMS], dim}}};
  return gs_datasets_text(datasets, GS_SIDES);
}

void gs_report_model(const gs_model *model, const gs_training_state *state, bool finished) {
  json_t *devices = json_array();
  for (int d = 0; d < state->device_count; d++)
    json_array_append_new(devices, gs_json_text(state->devices[d].text));
  if (state->device_count > 1)
    gs_say(GS_NOTE, "epochs were trained on several kinds of device, whose last bits may differ");
  gs_report_fields(json_pack("{sb sI sI sI so}", "finished", finished, "epochs",
                             (json_int_t)state->wanted, "done", (json_int_t)model->epochs, "epoch",
                             (json_int_t)model->epoch, "computed_on", devices));
  for (gs_figure f = 0; f < GS_FIGURES; f++)
    if (model->figures[f] || f == GS_LOSS)
      gs_report_fields(
          json_pack("{so}", gs_figure_name(f), gs_json_numbers(model->figures[f], model->epochs)));
}
