<qgis version="3.40.0" styleCategories="Symbology|Labeling|Fields" labelsEnabled="0">
  <renderer-v2 type="RuleRenderer">
    <rules key="0">
      <rule label="Shut" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Shut'" symbol="0" key="1" />
      <rule label="Critical" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Critical'" symbol="1" key="2" />
      <rule label="Watch" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Watch'" symbol="2" key="3" />
      <rule label="Not measured" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Not measured'" symbol="3" key="4" />
      <rule label="Measured, not rated" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Measured, not rated'" symbol="4" key="5" />
      <rule label="OK" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'OK'" symbol="5" key="6" />
      <rule label="Rejected" filter="CASE WHEN decision IN ('rejected') THEN 'Rejected' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('closed') THEN 'Shut' WHEN rating IN ('critical') THEN 'Critical' WHEN rating IN ('watch') THEN 'Watch' WHEN rating IN ('ok') THEN 'OK' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('obscured', 'too_coarse', 'not_found') THEN 'Not measured' WHEN if(decision = 'corrected', if(gap_reviewed_mm + if(cells &gt; 1, gap_total_mm - gap_min_mm, 0) &lt;= max(3.0, pixel_mm), 'closed', 'measured'), status) IN ('measured') THEN 'Measured, not rated' ELSE 'Not measured' END = 'Rejected'" symbol="6" key="7" />
      <rule label="Needs review" filter="&quot;review&quot; AND &quot;decision&quot; IS NULL" symbol="7" key="8" />
    </rules>
    <symbols>
      <symbol type="fill" name="0" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#6b0f1a" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="1" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#d55e00" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="2" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#f0e442" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="3" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#cc79a7" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="4" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#56b4e9" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="5" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#0072b2" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="6" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.4" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#999999" />
            <Option name="line_width" type="QString" value="1.0" />
          </Option>
        </layer>
      </symbol>
      <symbol type="fill" name="7" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="CentroidFill">
          <Option type="Map">
            <Option name="point_on_all_parts" type="QString" value="0" />
            <Option name="point_on_surface" type="QString" value="1" />
          </Option>
          <symbol type="marker" name="@7@0" alpha="1" clip_to_extent="1">
            <layer enabled="1" class="SimpleMarker">
              <Option type="Map">
                <Option name="name" type="QString" value="triangle" />
                <Option name="color" type="QString" value="#ffffff" />
                <Option name="outline_color" type="QString" value="#000000" />
                <Option name="outline_width" type="QString" value="0.5" />
                <Option name="size" type="QString" value="5.5" />
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <aliases>
    <alias field="joint_id" name="Joint" />
    <alias field="bridge_id" name="Bridge" />
    <alias field="bridge_row" name="Bridge row" />
    <alias field="joint_type" name="Type" />
    <alias field="status" name="Status" />
    <alias field="gap_min_mm" name="Narrowest gap (mm)" />
    <alias field="gap_median_mm" name="Median gap (mm)" />
    <alias field="gap_max_mm" name="Widest gap (mm)" />
    <alias field="gap_total_mm" name="Total gap (mm)" />
    <alias field="gap_u95_mm" name="Uncertainty, 95 % (mm)" />
    <alias field="cells" name="Cells" />
    <alias field="finger_overlap_mm" name="Finger overlap (mm)" />
    <alias field="length_m" name="Length (m)" />
    <alias field="heading_deg" name="Direction of measurement (°)" />
    <alias field="skew_deg" name="Skew (°)" />
    <alias field="visible_pct" name="Visible (%)" />
    <alias field="debris_pct" name="Debris (%)" />
    <alias field="review" name="Needs review" />
    <alias field="review_reason" name="Review reason" />
    <alias field="decision" name="Decision" />
    <alias field="gap_reviewed_mm" name="Corrected gap (mm)" />
    <alias field="pixel_mm" name="Pixel size (mm)" />
    <alias field="image" name="Image" />
    <alias field="model" name="Model" />
    <alias field="survey_date" name="Survey date" />
    <alias field="temperature_c" name="Temperature (°C)" />
    <alias field="temperature_of" name="Temperature of" />
    <alias field="temperature_u95_c" name="Temperature uncertainty, 95 % (°C)" />
    <alias field="mosaic_u95_mm" name="Mosaic uncertainty, 95 % (mm)" />
    <alias field="expansion_m" name="Expansion length (m)" />
    <alias field="expansion_estimated" name="Expansion length estimated" />
    <alias field="material" name="Deck material" />
    <alias field="least_allowed_mm" name="Least allowed opening (mm)" />
    <alias field="greatest_allowed_mm" name="Greatest allowed opening (mm)" />
    <alias field="least_overlap_mm" name="Least allowed overlap (mm)" />
    <alias field="hot_c" name="Hot design temperature (°C)" />
    <alias field="cold_c" name="Cold design temperature (°C)" />
    <alias field="replaced_on" name="Replaced on" />
    <alias field="movement_mm_per_c" name="Thermal movement (mm/°C)" />
    <alias field="gap_ref_mm" name="Gap at 15 °C (mm)" />
    <alias field="closure_c" name="Closure temperature (°C)" />
    <alias field="closure_u95_c" name="Closure uncertainty, 95 % (°C)" />
    <alias field="reserve_hot_mm" name="Hot reserve (mm)" />
    <alias field="reserve_u95_mm" name="Hot reserve uncertainty, 95 % (mm)" />
    <alias field="reserve_cold_mm" name="Cold reserve (mm)" />
    <alias field="rating" name="Rating" />
    <alias field="forecast_note" name="Forecast note" />
  </aliases>
</qgis>
