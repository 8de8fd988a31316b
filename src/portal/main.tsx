import 'uplot/dist/uPlot.min.css'
import './styles/base.css'
import './styles/shell.css'
import './styles/controls.css'
import './styles/content.css'
import './styles/dialog.css'
import './styles/pages.css'
import { render } from 'preact'
import { App } from './app.tsx'

render(<App />, document.body)
