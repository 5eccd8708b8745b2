// The table's form, made from the fields that the server describes.

import {byId, element, refill} from "dom";

const numeral = (value) => String(Number(value.toPrecision(6)));

export class Form {
  #rows = new Map();

  /** `set` is called with a field's name, its new value, and the gesture of a slider. */
  constructor(set) {
    this.set = set;
  }

  show(fields) {
    for (const [name, {box}] of this.#rows)
      box.hidden = !fields.some((field) => field.name === name);
    let previous;
    for (const field of fields) {
      if (!this.#rows.has(field.name)) {
        const row = this.#make(field),
          group = byId(field.group);
        this.#rows.set(field.name, row);
        if (previous?.parentElement === group) previous.after(row.box);
        else group.append(row.box);
      }
      const row = this.#rows.get(field.name);
      row.show(field);
      previous = row.box;
    }
  }

  #make(field) {
    const text = field.unit ? `${field.title} (${field.unit})` : field.title;
    const label = element("label", {htmlFor: `field-${field.name}`}, text);
    const isTick = typeof field.value === "boolean";
    const make = isTick ? this.#tick : field.options.length ? this.#choice : this.#number;
    const {inputs, show} = make.call(this, field);
    inputs.at(-1).id = label.htmlFor;
    return {
      show,
      box: element("div", {className: isTick ? "field tick" : "field"}, label, ...inputs),
    };
  }

  #tick({name}) {
    const input = element("input", {
      type: "checkbox",
      onchange: () => this.set(name, input.checked),
    });
    return {inputs: [input], show: ({value}) => (input.checked = value)};
  }

  #choice({name}) {
    const input = element("select", {onchange: () => this.set(name, input.value)});
    const show = ({options, value}) => {
      refill(input, options, () => options.map((option) => new Option(option, option)));
      input.value = value;
    };
    return {inputs: [input], show};
  }

  /** A text, not a number input, since browsers drop a decimal comma from those. */
  #number({name, step, top}) {
    const input = element("input", {type: "text", autocomplete: "off", spellcheck: false});
    let accepted,
      isTyping = false,
      gesture;
    const send = (text, gesture) => {
      isTyping = false;
      this.set(name, (input.value = text), gesture);
    };
    input.oninput = () => (isTyping = true);
    input.onchange = () => send(input.value);
    input.onblur = () => (isTyping = false);
    input.onkeydown = (event) => {
      const steps = {ArrowUp: 1, ArrowDown: -1}[event.key];
      if (steps) {
        event.preventDefault();
        send(numeral((accepted = Number((accepted + steps * step).toFixed(9)))));
      }
      if (event.key === "Escape") send(String(accepted));
    };
    // The slider is for the mouse: keys and screen readers have the text beside it.
    const slider = element("input", {
      type: "range",
      min: 0,
      max: top,
      step,
      tabIndex: -1,
      ariaHidden: true,
    });
    slider.onpointerdown = () => (gesture = crypto.randomUUID());
    slider.oninput = () => send(slider.value, gesture);
    const show = ({value, refused}) => {
      accepted = slider.value = value;
      if (!isTyping) input.value = refused ?? numeral(value);
      input.ariaInvalid = refused !== null;
    };
    return {inputs: top ? [slider, input] : [input], show};
  }
}
