"""Start, watch and stop training; compare, promote and roll back models."""

import gradio as gr
import msgspec

from dbt_mass.errors import InputError
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.model_store import TASKS
from dbt_mass.workspace.promotion import MERIT, compare_versions
from dbt_mass.workspace.training_plan import FINE_TUNE, RECIPE_MENUS, Request
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

WATCH_SECONDS = 2


class TrainingTab(Tab):
    def __init__(self, desk: Desk, tab: gr.Tab) -> None:
        self._jobs, self._workspace = desk.jobs, desk.workspace
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side wide"):
                self.task = gr.Radio(list(TASKS), value=TASKS[0], label="Train the model for")
                self.recipe = gr.Dropdown(
                    list(RECIPE_MENUS[TASKS[0]]), label="Recipe", info=f"{FINE_TUNE} goes on from the current model.",
                    filterable=False,
                )  # fmt: skip
                self.hospitals = gr.Dropdown([], multiselect=True, label="Hospitals", info="None means all.")
                self.epochs = gr.Textbox(
                    label="Epochs", max_lines=1, placeholder="As the recipe says", elem_id="epochs"
                )
                start = gr.Button("Start training", variant="primary", size="md")
                self.notice = notice("training")
            with gr.Column(elem_classes="stage scroll"):
                self.status = panel(name="training")
                self.models = panel(name="models")
        self.verdict = panel(name="verdict")
        self.timer = gr.Timer(WATCH_SECONDS, active=False)
        self.outputs = [self.recipe, self.hospitals, self.notice, self.status, self.models, self.verdict, self.timer]
        self.on(tab.select, self._enter)
        self.on(self.task.input, self._offer_recipes, [self.task])
        self.on(start.click, self._start, [self.task, self.recipe, self.hospitals, self.epochs], trigger_mode="once")
        self.on(self.timer.tick, lambda _: self._show() | {self.notice: gr.skip()})
        self.on(self.status.select, self._stop)
        self.on(self.models.select, self._manage, busy=self.models, trigger_mode="once")
        self.on(self.verdict.select, lambda _: {self.verdict: ""})

    def _enter(self, _call: Call) -> Changes:
        return self._show() | {self.hospitals: gr.update(choices=self._workspace.cases.hospitals())}

    def _offer_recipes(self, call: Call) -> Changes:
        return {self.recipe: gr.update(choices=list(RECIPE_MENUS[call.values[self.task]]), value=FINE_TUNE)}

    def _start(self, call: Call) -> Changes:
        values = call.values
        wanted = {"task": values[self.task], "recipe": values[self.recipe], "hospitals": values[self.hospitals] or ()}
        try:
            request = msgspec.convert(
                wanted | {"epochs": (values[self.epochs] or "").strip() or None}, Request, strict=False
            )
        except msgspec.ValidationError:
            raise InputError("epochs must be a whole number from 1 to 10000, or empty") from None
        self._jobs.start(request)
        return self._show()

    def _stop(self, _call: Call) -> Changes:
        self._jobs.stop()
        return self._show()

    def _manage(self, call: Call) -> Changes:
        action, model = call.picked["pick"], self._workspace.models[call.picked["version"]]
        if action == "compare":
            call.bar(0, "Scoring both on the validation patients")
            current = self._workspace.models.current(model.task).version
            verdict = compare_versions(self._workspace, model.version, current)
            content = render("verdict", verdict=verdict, model=model, current=current, merit=MERIT[model.task])
            return {self.verdict: part("sheet", f"{model.version} against the current model", content)}
        if action == "promote":
            self._workspace.models.promote(model.version)
        elif model == self._workspace.models.current(model.task):  # or a second click would undo another
            self._workspace.models.roll_back(model.task)
        return self._show()

    def _show(self) -> Changes:
        models, status = self._workspace.models, self._jobs.status()
        return {
            self.status: render("training", status=status),
            self.models: render("models", tasks={task: (models.all(task), models.current(task)) for task in TASKS}),
            self.timer: gr.update(active=bool(status and status.state == "running")),
        }
